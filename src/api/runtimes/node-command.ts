// This file understands the commands that do no more than run one file with Node.
import { DEVELOPMENT_RUNNER, isLiteral, type Step, unquote } from './node-start-script.js';

export interface NodeCommand {
  /** This is the file as the command names it, or `.` for the project's main file. */
  script: string;
  args: string[];
  /** These come from `--require` and `--import`. */
  preloads: { specifier: string; isImport: boolean }[];
  envFiles: string[];
  /** These options of Node's take effect only in a new process. */
  flags: string[];
}

/** The builder does the work of these, and the runtime follows source maps by itself. */
const COMPILER_HOOK =
  /^(ts-node|tsx|tsconfig-paths|@swc-node\/register|@swc\/register|esbuild-register|@babel\/register)(\/|$)/;
/** These change nothing that a caller could see, or are the platform's to decide. */
const NEEDLESS_FLAG =
  /^--(inspect|watch|trace-|no-warnings|no-deprecation|disable-warning|enable-source-maps|max[-_](old|semi)[-_]space[-_]size|unhandled-rejections|harmony$|experimental-(modules|json-modules|fetch|strip-types|transform-types))/;
const NODE_TAKES_VALUE =
  /^(-r|--require|--import|--(experimental-)?loader|--env-file(-if-exists)?|--watch-path|-C|--conditions)$/;
const RUNNER_TAKES_VALUE =
  /^(-[weidPO]|--(watch|ext|ignore|delay|config|signal|project|tsconfig|include|exclude|ignore-watch|compiler-options|extensions|presets|path))$/;
const LOG_FORMATTER = /^(pino-pretty|pino-colada|bunyan)$/;

function withoutLogFormatter(words: string[]): string[] {
  const pipe = words.indexOf('|');
  return pipe > 0 && LOG_FORMATTER.test(words[pipe + 1] ?? '') ? words.slice(0, pipe) : words;
}

/** `nodemon --exec "ts-node" src/x.ts` is `ts-node src/x.ts`. */
function withoutExec(words: string[]): string[] {
  const at = words[0] === 'nodemon' ? words.findIndex((word) => word === '--exec' || word === '-x') : -1;
  if (at < 0) return words;
  const [program = '', ...rest] = words.slice(at + 1).flatMap((word, index) => (index ? word : word.split(/\s+/)));
  const script = words
    .slice(1, at)
    .filter((word, index) => /^[^-*]*\.[cm]?[jt]s$/.test(word) && !RUNNER_TAKES_VALUE.test(words[index] ?? ''));
  return [program, ...rest, ...script];
}

/** The platform keeps the server running, so `pm2 start x.js -- ARGS` is `node x.js ARGS`. */
function withoutSupervisor(words: string[]): string[] {
  const [program = '', ...rest] = words;
  if (!/^(pm2|pm2-runtime|forever)$/.test(program)) return words;
  const [script = '', ...options] = rest[0] === 'start' ? rest.slice(1) : rest;
  const isScript = /^(?!-).*(\.[cm]?[jt]s|\/\w+)$/.test(script) && !/ecosystem|\bconfig\./.test(script);
  if (!isScript || options.some((word) => /^--(node-args|interpreter)/.test(word))) return words;
  const at = options.indexOf('--');
  return ['node', script, ...(program === 'forever' ? options : at < 0 ? [] : options.slice(at + 1))];
}

/** `dotenv -e a.env -- node x.js` is `node --env-file=a.env x.js`, which also starts if that file was not uploaded. */
function splitEnvLoader(words: string[]): { words: string[]; envFiles: string[] } {
  const [program = '', ...rest] = words;
  const option = program === 'dotenv' ? '-e' : program === 'env-cmd' ? '-f' : undefined;
  if (option === undefined) return { words, envFiles: [] };
  const files: string[] = [];
  // Of dotenv's files the first has the last word. env-cmd also reads other formats.
  while (rest[0] === option && !/\.(json|[cm]?js)$/.test(rest[1] ?? '')) files.unshift(...rest.splice(0, 2).slice(1));
  return { words: rest[0] === '--' ? rest.slice(1) : rest, envFiles: files.length > 0 ? files : ['.env'] };
}

export const goesToBackground = ({ words }: Step): boolean =>
  /^(pm2|forever)$/.test(words[0] ?? '') && words.includes('start') && !words.includes('--no-daemon');

/** Gives nothing for any other command, and for one that needs a shell. */
export function parseNodeCommand(step: Step): NodeCommand | undefined {
  const written = withoutLogFormatter(step.words);
  if (!written.every(isLiteral)) return undefined;
  const { words: inner, envFiles } = splitEnvLoader(written.map(unquote));
  const [program = '', ...words] = withoutExec(withoutSupervisor(inner));
  const isRunner = DEVELOPMENT_RUNNER.test(program);
  if (program !== 'node' && !isRunner) return undefined;
  if (program === 'nest' && words.shift() !== 'start') return undefined;
  if (program === 'tsx' && words[0] === 'watch') words.shift();

  const command: NodeCommand = { script: '', args: [], preloads: [], envFiles, flags: [] };
  while (words[0]?.startsWith('-')) {
    const word = words.shift() ?? '';
    const [name = '', inline] = word.split(/=(.*)/s);
    const isRunnersOwn =
      isRunner && RUNNER_TAKES_VALUE.test(name) && !(program === 'nest' && /^(-w|--watch)$/.test(name));
    const value = inline ?? (NODE_TAKES_VALUE.test(name) || isRunnersOwn ? words.shift() : undefined) ?? '';
    if (isRunnersOwn || NEEDLESS_FLAG.test(name) || COMPILER_HOOK.test(value) || name === '--') continue;
    if (/^(-[ep]|--eval|--print)$/.test(name)) return undefined;
    if (/^(-r|--require|--import)$/.test(name))
      command.preloads.push({ specifier: value, isImport: name === '--import' });
    else if (name.startsWith('--env-file')) command.envFiles.push(value);
    else if (!isRunner || /^--(experimental|expose|loader|conditions)/.test(name)) {
      command.flags.push(...(inline === undefined && value ? [name, value] : [word]));
    }
  }
  if (program === 'nest') return { ...command, script: words[0] ? `dist/apps/${words[0]}/main` : 'dist/main' };
  const [script = isRunner ? '.' : undefined, ...args] = words;
  return script === undefined ? undefined : { ...command, script, args };
}
