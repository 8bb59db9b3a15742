import { expect } from '@jest/globals';
import { transformSync } from 'esbuild';
import type { App } from '../app.js';

/** The frames in the app's files, but not those of the entry, which the two sides call differently. */
const FRAMES = `
  const frames = (work) => {
    try { work(); } catch (error) {
      return error.stack.split('\\n').filter((line) => /^ +at .*(deployarchive|named)/.test(line) && !line.includes('index.js')).map((line) => line.trim());
    }
  };`;
const topFrame = (place: string) => ({ 0: expect.stringContaining(place) });
const TWIN = `module.exports = () => { throw new Error('twin'); };`;

export const stackTraces: App = {
  title: 'stack traces',
  cases: [
    {
      title: 'CommonJS, on the first line and further down, in files with the same text',
      files: {
        'a.js': TWIN,
        'b.js': TWIN,
        'c.js': `#!/bin/node\n\nclass C { static go() { null.x; } }\nexports.C = C;`,
      },
      cjs: `${FRAMES} module.exports = [require('./a'), require('./b'), () => require('./c').C.go()].map((work) => ({ ...frames(work) }));`,
      gives: [topFrame('ROOT/a.js:1:32'), topFrame('ROOT/b.js:1:32'), topFrame('C.go (ROOT/c.js:3:30')],
    },
    {
      title: 'an ES module',
      files: { 'd.mjs': `\nexport function fail() {\n  throw new Error('d');\n}` },
      esm: `import { fail } from './d.mjs'; ${FRAMES} export default { ...frames(fail) };`,
      gives: topFrame('fail (file://ROOT/d.mjs:3:9'),
    },
    {
      title: 'a throw as a module loads',
      files: { 'e.js': `\n  throw new Error('e');` },
      cjs: `${FRAMES} module.exports = frames(() => require('./e')).slice(0, 1);`,
      gives: ['at Object.<anonymous> (ROOT/e.js:2:9)'],
    },
    {
      title: 'the line that requires a missing package',
      cjs: `${FRAMES} module.exports = frames(() => require('absent')).slice(0, 1);`,
      gives: [expect.stringContaining('ROOT/case-3.cjs:6:')],
    },
    {
      title: 'a script that names itself',
      files: { 'f.js': `\n${TWIN}\n//# sourceURL=named.js\n` },
      cjs: `${FRAMES} module.exports = { ...frames(require('./f')) };`,
      gives: topFrame('named.js:2:32'),
    },
    {
      title: 'call sites, and the text of a function',
      cjs: `const { prepareStackTrace } = Error;
        Error.prepareStackTrace = (error, [site]) => [site.getFileName(), site.getLineNumber(), site.getColumnNumber()];
        module.exports = [new Error().stack, String((a) => /* kept */ a)];
        Error.prepareStackTrace = prepareStackTrace;`,
      gives: [['ROOT/case-5.cjs', 3, 27], '(a) => /* kept */ a'],
    },
  ],
};

const TYPESCRIPT = `interface Unused {\n  a: string;\n}\n\nexport function fail(text: string): never {\n  throw new Error(text);\n}\n`;

function compiled(name: string, format: 'cjs' | 'esm') {
  const output = `${name}.${format === 'cjs' ? 'cjs' : 'mjs'}`;
  const options = { loader: 'ts', format, sourcemap: true, sourcesContent: false, sourcefile: `${name}.ts` } as const;
  const { code, map } = transformSync(TYPESCRIPT, options);
  return {
    [`${name}.ts`]: TYPESCRIPT,
    [output]: `${code}//# sourceMappingURL=${output}.map\n`,
    [`${output}.map`]: map,
  };
}

export const sourceMaps: App = {
  title: 'TypeScript with source maps',
  plainFlags: ['--enable-source-maps'],
  footer: `//# sourceMappingURL=data:application/json;base64,${btoa('{"version":3,"sources":[],"mappings":""}')}`,
  cases: [
    {
      title: 'compiled to CommonJS',
      files: compiled('old', 'cjs'),
      cjs: `${FRAMES} module.exports = { ...frames(require('./old.cjs').fail) };`,
      gives: topFrame('ROOT/old.ts:6:9'),
    },
    {
      title: 'compiled to an ES module',
      files: compiled('new', 'esm'),
      esm: `import { fail } from './new.mjs'; ${FRAMES} export default { ...frames(fail) };`,
      gives: topFrame('ROOT/new.ts:6:9'),
    },
  ],
};
