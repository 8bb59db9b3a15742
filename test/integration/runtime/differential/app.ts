// What a case is, and how cases become an app.
import type { Item } from '../../../support/archives.js';

export type AppFiles = Record<string, string | Buffer | Item>;

/** A module whose export, which may be a promise, is the result. It has `fs`, `path`, `later` and `failure` in scope. */
export type Case = ({ cjs: string } | { esm: string }) & {
  title: string;
  files?: AppFiles;
  /** What plain Node gives in a later instance. It keeps a case that is broken on both sides from passing. */
  gives: unknown;
  /** It runs as the function loads, rather than in a call. */
  atLoad?: true;
  /** It goes beyond the pack, so it must wait for the files. Any other case must answer without them. */
  waits?: true;
  /** It changes its process or its files, so it shares a later instance with no other case. It waits, too. */
  alone?: true;
};

export interface App {
  title: string;
  cases: Case[];
  /** Real packages, which are taken from this checkout. */
  packages?: () => AppFiles;
  /** The name of the folder that holds the function's. */
  shared?: string;
  /** Plain Node needs these to do what the runtime does by itself. */
  plainFlags?: string[];
  /** Added to the end of the entry file. */
  footer?: string;
  /** These replace the settings of the function. */
  settings?: object;
}

/** The instance that records has other variables than those that use its pack. */
export const VARIABLES = {
  first: { STAGE: 'first', SECRET: 'hush-of-the-first-instance' },
  later: { STAGE: 'later', SECRET: 'hush-of-a-later-instance' },
};
export type Stage = keyof typeof VARIABLES;

/** The entry reads this file as it loads. A test changes the one on disk, to learn whether the pack answered. */
export const WITNESS = 'witness.txt';
export const BEGUN = 'The case has begun.';

const HELPERS = `
exports.later = process.env.STAGE === 'later';
exports.failure = async (work) => {
  try {
    return { succeeded: await work() };
  } catch (error) {
    return { ...error, name: error.name, message: error.message };
  }
};`;

const PRELUDE = {
  cjs: `const fs = require('node:fs'), path = require('node:path'), { later, failure } = require('./helpers.cjs');`,
  esm: `import fs from 'node:fs'; import path from 'node:path'; import { later, failure } from './helpers.cjs';`,
};

const fileOf = (item: Case, index: number) => `case-${index}.${'esm' in item ? 'mjs' : 'cjs'}`;

export const entryIsModule = ({ cases }: App) => cases.some((item) => item.atLoad && 'esm' in item);

function entryOf(app: App): string {
  const { cases, footer = '' } = app;
  const isModule = entryIsModule(app);
  const start = isModule
    ? `import { createRequire } from 'node:module'; const require = createRequire(import.meta.url);`
    : '';
  const imports = cases.map((item, index) => {
    if (!item.atLoad) return '';
    const file = `'./${fileOf(item, index)}'`;
    return isModule ? `import early${index} from ${file};` : `const early${index} = require(${file});`;
  });
  const loaders = cases.map((item, index) => {
    if (item.atLoad) return `() => early${index}`;
    const file = `'./${fileOf(item, index)}'`;
    return 'esm' in item ? `async () => (await import(${file})).default` : `() => require(${file})`;
  });
  return `${start}${imports.join('')}
    const fs = require('node:fs');
    const witness = fs.readFileSync('${WITNESS}', 'utf8');
    const cases = [${loaders.join(', ')}];
    ${isModule ? 'export default' : 'module.exports ='} async ({ request }) => {
      fs.writeSync(1, '${BEGUN}\\n');
      const result = await (async () => cases[request.query.case]())().catch((error) => ({ threw: error.stack }));
      return { status: 200, body: JSON.stringify({ witness, result }) };
    };\n${footer}`;
}

export function filesOf(app: App): AppFiles {
  const own = app.cases.map((item, index) => ({
    ...item.files,
    [fileOf(item, index)]: 'esm' in item ? PRELUDE.esm + item.esm : PRELUDE.cjs + item.cjs,
  }));
  const common = { 'index.js': entryOf(app), 'helpers.cjs': HELPERS, [WITNESS]: 'stored' };
  return Object.assign(common, app.packages?.(), ...own);
}

/** The files of a made-up package. */
export function pkg(name: string, manifest: object, files: AppFiles): AppFiles {
  const all = { 'package.json': JSON.stringify({ name, ...manifest }), ...files };
  return Object.fromEntries(Object.entries(all).map(([file, content]) => [`node_modules/${name}/${file}`, content]));
}
