// Code does not say whether it is a function or an app, and running it to find out would have effects. These are the
// signs that its text gives.

/**
 * A `maybeHandler` takes nothing and shows nothing. A `starter` makes a server listen, and returns no app. A `plugin`
 * adds routes to the Fastify app that it is given, and a `listener` takes Node's request and response.
 */
export type FunctionKind = 'handler' | 'maybeHandler' | 'factory' | 'starter' | 'plugin' | 'listener' | 'other';

const HEAD = /^(?:async\b\s*)?(?:function\b\s*[\w$]*\s*\(([^)]*)\)|[\w$]*\(([^)]*)\)\s*(?:=>|(?=\{))|([\w$]+)\s*=>)/;
const HANDLER_PARAMETER =
  /^\s*(?:_?(?:c|ctx|context|event|evt|req|request)?\d?\s*(?:,|$)|\{[^}]*\b(?:request|response|waitUntil|call)\b)/;
const USES_CONTEXT = /\.request\b|\bstatus(Code)?:|\bResponse\b/;
/** A compiler makes `express()` into `(0, express_1.default)()`, and CommonJS may say `require('express')()`. */
const MAKES_APP =
  /^(?:await\s+|new\s+|\(0, |require\(['"])*[\w$.]*?(?:express|fastify|koa|hono|NestFactory|(?:create|build|make)\w*(?:App|Server))(?:_\d|\d)?(?:\.default|\.create|\.Hono)?(?:['"]?\))?\s*\(/i;
const LISTENS = /\.listen\s*\((?!0\b)|\bserve\)?\s*\(/;

/** A bundle ends with the project's own code, and a search of its libraries would only mislead and take time. */
const OWN_CODE_LENGTH = 64 * 1024;
export const ownCode = (file: string): string => file.slice(-OWN_CODE_LENGTH);

/** Tells whether a file makes a server listen. */
export const listens = (file: string): boolean => /\.listen\s*\(|\bserve\)?\s*\(/.test(ownCode(file));

/** Tells whether a file makes a server listen whatever its variables are. */
export const alwaysListens = (file: string): boolean =>
  listens(file) && !/\bif\b.{0,200}process\.env/.test(ownCode(file));

/** This matches PORT, unless it counts only when some other setting is absent. */
const PORT = /(?<!(?:\|\||\?| :)\s*)\bprocess\.env(?:\.|\[['"])PORT\b/.source;

/** Tells whether a file hands PORT to `listen`, by itself or in a variable. */
export function listensOnPort(file: string): boolean {
  const source = ownCode(file);
  if (!source.includes('PORT')) return false;
  const names = [...source.matchAll(new RegExp(`\\b(\\w+)\\s*=[^;\\n]{0,40}?${PORT}`, 'g'))].map(([, name]) => name);
  if (/\bPORT\b[^}]{0,200}\}\s*=\s*process\.env\b/.test(source)) names.push('PORT');
  const values = [PORT, ...names.map((name = '') => `(?<![.\\w])${name}\\b`)];
  return new RegExp(`\\.listen\\([^,;)]{0,40}?(?:${values.join('|')})`).test(source);
}

/** This matches where a file asks if it is the program that Node was started with. */
const MAIN_CHECK =
  /require\.main\b|module\.parent|process\.mainModule|import\.meta\.main|\bargv\[1\]|\b(?:es|is)Main\(/;

const escaped = (name: string): string => name.replaceAll('$', '\\$');

/** Tells whether a name is given an app, or has routes or plugins added to it. */
function holdsApp(name: string, text: string): boolean {
  const assigned = new RegExp(`(?<![\\w$.])${escaped(name)}\\s*=\\s*(.{1,200})`).exec(text)?.[1];
  if (assigned !== undefined && MAKES_APP.test(assigned)) return true;
  const adds = `(?:use|register|listen|ready)\\(|(?:get|post|all|route)\\(\\s*['"\`]/`;
  return /^(app|server|fastify)\d?$/.test(name) && new RegExp(`\\b${name}\\.(?:${adds})`).test(text);
}

/** Judges a function by its text. `file` is the text around it, where an app that it returns may have been made. */
export function kindOfFunction(text: string, file = ''): FunctionKind {
  const head = HEAD.exec(text);
  if (!head) return 'other';
  const parameters = (head[1] ?? head[2] ?? head[3] ?? '').trim();
  const body = text.slice(head[0].length).trimStart();
  if (/^\w+\s*,\s*_?res(ponse)?\b/.test(parameters)) return 'listener';
  // An app's file may export a route or a middleware for its tests.
  if (/,\s*(reply|next)\b/.test(parameters)) return 'other';
  if (parameters !== '' && HANDLER_PARAMETER.test(parameters)) return 'handler';
  if (/^fastify\b/.test(parameters)) return 'plugin';
  const results = body.startsWith('{') ? body.split(/\breturn\s+/).slice(1) : [body];
  const isApp = (result: string): boolean => {
    const name = /^([\w$]+)(?:\.listen\(|\s*(?:[;}\r\n]|$))/.exec(result)?.[1];
    if (name !== undefined) return holdsApp(name, body) || holdsApp(name, file);
    return MAKES_APP.test(result) && !/\.(?:inject|request|fetch)\(/.test(result);
  };
  if (results.some(isApp)) return 'factory';
  if (LISTENS.test(body) && !/\bfetch\(/.test(body)) return 'starter';
  if (parameters === '') return USES_CONTEXT.test(body) ? 'handler' : 'maybeHandler';
  return body.includes(`${parameters.split(',', 1).join('')}.request`) ? 'handler' : 'other';
}

const MAX_FUNCTION_LENGTH = 20_000;

/** Returns the function that starts at an offset, if one does. Brackets in strings may move its end. */
function functionAt(source: string, start: number): string | undefined {
  const text = source.slice(start, start + MAX_FUNCTION_LENGTH);
  const head = HEAD.exec(text)?.[0];
  if (head === undefined) return undefined;
  const bodyAt = text.length - text.slice(head.length).trimStart().length;
  let depth = 0;
  for (const { 0: mark, index } of text.slice(bodyAt).matchAll(/[{}();\n]/g)) {
    if ('{('.includes(mark)) depth++;
    else if ('})'.includes(mark)) depth--;
    if (depth < 0 || (depth === 0 && !'()'.includes(mark))) return text.slice(0, bodyAt + index + 1);
  }
  return text;
}

function functionNamed(source: string, name: string): string | undefined {
  const word = escaped(name);
  const found = new RegExp(`(?=(?:async\\s+)?function\\s+${word}\\s*\\()|(?:const|let|var)\\s+${word}\\s*=\\s*`).exec(
    source,
  );
  return found ? functionAt(source, found.index + found[0].length) : undefined;
}

/** The last form is how esbuild lists the exports of CommonJS. */
const EXPORT =
  /\bmodule\.exports\s*=\s*|\bexport\s+default\s+|\bexports\.(\w+)\s*=\s*|\bexport\s+(?:const|let|var)\s+(\w+)\s*=\s*|\bexport\s+(?=(?:async\s+)?function\s+(\w+)|\{)|^ {2}(\w+): \(\) => (?=[\w$]+,?$)/gm;
/** A bundle may have thousands, each of which takes a search of the file. */
const MAX_EXPORTS = 40;

/** Returns the name of each export, with its text if it is a function. */
function exportsOf(source: string): [name: string, text: string | undefined][] {
  return [...source.matchAll(EXPORT)].slice(-MAX_EXPORTS).flatMap((match): [string, string | undefined][] => {
    const name = match[1] ?? match[2] ?? match[3] ?? match[4] ?? 'default';
    const start = match.index + match[0].length;
    const inline = functionAt(source, start);
    if (inline !== undefined) return [[name, inline]];
    const [, list, single] = /^(?:\{([^}]*)|([\w$]+))/.exec(source.slice(start, start + 500)) ?? [];
    if (single === 'void' || single === '__toCommonJS') return [];
    if (list === undefined) return [[name, single && functionNamed(source, single)]];
    return [...list.matchAll(/(?:^|,)\s*(?:async\s+)?([\w$]+)(?:\s+as\s+(\w+)|\s*:\s*([\w$]+))?/g)].map(
      ([, first = '', alias, value]) => [alias ?? first, functionNamed(source, value ?? first)],
    );
  });
}

function exportedKinds(source: string): { name: string; kind: FunctionKind | undefined }[] {
  return [...new Map(exportsOf(source))]
    .filter(([name]) => name !== 'onShutdown')
    .map(([name, text]) => ({ name, kind: text === undefined ? undefined : kindOfFunction(text, source) }));
}

export const exportsListener = (file: string): boolean =>
  exportedKinds(ownCode(file)).some(({ kind }) => kind === 'listener');

/** Tells whether a file takes a function's context apart, or makes one up to call a function with. */
export const handlesContext = (source: string): boolean =>
  !/\.(use|register)\(/.test(source) && /\(\s*\{\s*request\b|\bcontext\.request\b/.test(source);

/** Returns the path of the file whose export a file passes on as its own. */
export const reexportedFile = (source: string): string | undefined =>
  /(?:module\.exports\s*=\s*require\(|export\s*(?:\*|\{[^}]*\})\s*from\s*)['"](\.\/[^'"]+)/.exec(source)?.[1];

/** Tells whether a file exports a function for the platform to call, as opposed to an app or a library. */
export function exportsHandler(file: string): boolean {
  const source = ownCode(file);
  const kinds = exportedKinds(source);
  if (kinds.some(({ name, kind }) => (name === 'handler' && kind !== 'listener') || name === 'fetch')) return true;
  if (kinds.some(({ kind }) => kind === 'factory' || kind === 'starter')) return false;
  const served = kinds.length === 1 ? kinds : kinds.filter(({ name }) => name === 'default');
  if (served.some(({ name, kind }) => kind === 'handler' || (kind === 'maybeHandler' && name === 'default')))
    return true;
  // A function may be wrapped, or come from another file.
  return kinds.length > 0 && handlesContext(source);
}

/**
 * A `program` is loaded as Node's main module, and a `guarded` one starts its server only if it is. A `module` is
 * imported, so that a block for trying it on the command line does not run.
 */
export type FileRole = 'module' | 'program' | 'guarded';

/** `isStarted` says that the project's start script runs the file. */
export function roleOfFile(file: string, isStarted: boolean): FileRole {
  const source = ownCode(file);
  const check = source.search(MAIN_CHECK);
  const block = check < 0 ? '' : source.slice(check);
  const starts = listens(source) || /\b(?:start|bootstrap)\w*\)?\(/.test(block);
  const printsResult = /console\.(?:log|dir|table)|stdout/.test(block);
  const isProgram = starts || (isStarted && !printsResult) || source.search(EXPORT) < 0;
  if (!isProgram || exportsHandler(source)) return 'module';
  return check < 0 ? 'program' : 'guarded';
}
