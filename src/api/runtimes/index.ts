// This table describes the built-in runtimes. The CLI and the console load it, so it imports nothing of Nest or Node.
import { go } from './go.js';
import { node } from './node.js';
import { python } from './python.js';
import { shell } from './shell.js';

export const RUNTIMES = { node, python, shell, go };

export type RuntimeName = keyof typeof RUNTIMES;
export const RUNTIME_NAMES = Object.keys(RUNTIMES) as RuntimeName[];
export const DEFAULT_RUNTIME: RuntimeName = 'node';

export const ALL_RUNTIMES = RUNTIME_NAMES.map((name) => ({ name, ...RUNTIMES[name] }));
export const BUILDERS = ALL_RUNTIMES.flatMap(({ name, builder }) => (builder ? { runtime: name, ...builder } : []));

const STOCK_IMAGE =
  /^(?:(?:ghcr\.io|(?:index\.|registry-1\.)?docker\.io)\/)?fission\/(\w+)-(env|builder|build-env)(?:-[\w.]+)?(?:[:@].*)?$/;

function standsFor(image: string | undefined, ...kinds: string[]): RuntimeName | undefined {
  const [, language, kind = ''] = STOCK_IMAGE.exec(image ?? '') ?? [];
  return kinds.includes(kind) ? ALL_RUNTIMES.find(({ stockImage }) => stockImage === language)?.name : undefined;
}

/** Returns the runtime that one of Fission's stock runtime images stands for. */
export const stockRuntime = (image: string | undefined): RuntimeName | undefined => standsFor(image, 'env');

/** Returns the runtime that one of Fission's stock builder images builds for. `build-env` is their early name. */
export const stockBuilder = (image: string): RuntimeName | undefined => standsFor(image, 'builder', 'build-env');

/** Returns a file's extension as the table writes it: in lower case, and without its dot. */
export const extensionOf = (file: string): string => /\.(\w+)$/.exec(file)?.[1]?.toLowerCase() ?? '';

export const runtimeOfFile = (file: string): (typeof ALL_RUNTIMES)[number] | undefined =>
  ALL_RUNTIMES.find(({ extensions }) => extensions.includes(extensionOf(file)));

const PACKAGE_FOLDERS = BUILDERS.flatMap(({ packages }) => packages?.replaceAll('.', '\\.') ?? []);
const PACKAGES = new RegExp(`(^|/)(${PACKAGE_FOLDERS.join('|')})(/|$)`);

/** Tells whether a path in a function's folder is a folder of installed packages, or lies in one. */
export const isInPackages = (path: string): boolean => PACKAGES.test(path);

/** Returns the arguments that have the interpreter start a runtime's program or its builder, from the folder `dist`. */
export function startArguments(name: RuntimeName, part: 'runtime' | 'builder', dist: string): string[] {
  const { interpreter, flags = [] } = RUNTIMES[name];
  const main = `${name}/${interpreter?.mainFile ?? 'main.js'}`;
  return part === 'builder' ? [`${dist}/runtime/builder/${main}`] : [...flags, `${dist}/runtime/${main}`];
}
