import type { Package } from './packages.js';

/** A build makes its program from a package's own `main`, or else from the handler that is named here. */
export interface Target {
  from: Package;
  handler?: string;
}

const DEFAULT_HANDLER = 'Handler';
/** Of several programs in a module, one that has such a name is the server. */
const SERVER_FOLDER = /(^|\/)(server|api|web|app)$/;
/** A program in such a folder is run only if the entrypoint names it, since it would run with the function's secrets. */
const TOOL_FOLDER = /(^|\/)(tools?|scripts?|hack|examples?|gen|generate|migrat\w+|seed)(\/|$)/;
/** A plugin for Fission often has an empty `main`, so that it compiles as a program too. */
const REAL_MAIN = /^func\s+main\s*\(\s*\)\s*\{(?!(\s|\/\/[^\n]*\n|\/\*[^*]*\*\/)*\})/m;
const HANDLERS = /^func\s+([A-Z]\w*)\s*\([^)]*\bResponseWriter\b/gm;

const texts = ({ sources }: Package): string[] => [...sources.values()];
const isProgram = (one: Package): boolean => one.name === 'main' && texts(one).some((text) => REAL_MAIN.test(text));
const handlersOf = (one: Package): string[] =>
  texts(one).flatMap((text) => [...text.matchAll(HANDLERS)].map(([, name = '']) => name));

function declares(one: Package, name: string): boolean {
  return texts(one).some((text) => new RegExp(`^(func|var)\\s+${name}\\b`, 'm').test(text));
}

function only<T>(...choices: T[][]): T | undefined {
  return choices.find((choice) => choice.length === 1)?.[0];
}

function named(packages: Package[], entrypoint: string): Target | undefined {
  const wanted = entrypoint.replace(/^\.\/|\/$/g, '').replace(/(^|\/)[^/]+\.go$/, '') || '.';
  const folder = packages.find((one) => one.folder === wanted);
  if (folder) return isProgram(folder) ? { from: folder } : handlerIn(folder);
  const [, place, handler] = /^(?:(.+)\.)?([A-Za-z_]\w*)$/.exec(wanted) ?? [];
  if (handler === undefined) return undefined;
  const holders = packages.filter((one) => declares(one, handler));
  const isAt = (one: Package): boolean =>
    place === undefined ? one.folder === '.' : [one.folder, one.name].includes(place);
  const from = only(holders.filter(isAt), place === undefined ? holders : []);
  if (from && handler === 'main') return { from };
  return from && { from, handler };
}

function unnamed(packages: Package[]): Target | undefined {
  const top = packages.find(({ folder }) => folder === '.');
  if (top && isProgram(top)) return { from: top };
  // Only a plugin has a `Handler` in a package `main` that is no program.
  if (top?.name === 'main' && declares(top, DEFAULT_HANDLER)) return { from: top, handler: DEFAULT_HANDLER };
  const own = packages.filter(({ folder }) => !TOOL_FOLDER.test(folder));
  const programs = own.filter(isProgram);
  const program = only(
    programs,
    programs.filter(({ folder }) => SERVER_FOLDER.test(folder)),
    programs.filter(({ folder }) => folder.startsWith('cmd/')),
  );
  if (program) return { from: program };
  const from = programs.length === 0 ? (top ?? only(own)) : undefined;
  return from && handlerIn(from);
}

function handlerIn(from: Package): Target | undefined {
  const handler = declares(from, DEFAULT_HANDLER) ? DEFAULT_HANDLER : only(handlersOf(from));
  return handler === undefined ? undefined : { from, handler };
}

/** The entrypoint may name a package's folder, a handler, or both, as in `api/users.List`. */
export function chooseTarget(packages: Package[], entrypoint: string | undefined): Target {
  const target = entrypoint ? named(packages, entrypoint) : unnamed(packages);
  if (target) return target;
  const choices = packages.flatMap((one) =>
    isProgram(one)
      ? [one.folder]
      : handlersOf(one).map((name) => (one.folder === '.' ? name : `${one.folder}.${name}`)),
  );
  const problem = entrypoint
    ? `The entrypoint "${entrypoint}" names nothing to serve.`
    : 'It is not clear what to serve.';
  throw new Error(
    choices.length > 0
      ? `${problem} Set the entrypoint to one of: ${choices.slice(0, 20).join(', ')}.`
      : `${problem} The code needs a "func main()" that listens on $PORT, or a "func Handler(w http.ResponseWriter, r *http.Request)".`,
  );
}
