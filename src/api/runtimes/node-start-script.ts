// This file reads a project's `start` script as the steps that it stands for.
import type { PackageManifest } from './node-project.js';

/** A step is one command of a script. Its words keep their quotes, so that a shell can still run them. */
export interface Step {
  /** These are the `NAME=value` words ahead of the program. */
  variables: string[];
  words: string[];
  /** An earlier `cd` has led to this folder. It ends with a slash. */
  folder?: string | undefined;
}

export interface StartScript {
  /** This is the script as package.json has it. */
  text: string;
  /** These lines for the shell compile the project. They belong to the build, and no instance runs them. */
  builds: string[];
  /** The last step is the server. */
  steps: Step[];
}

const WORD = /&&|(?:[^\s'"\\&]|\\.|'[^']*'|"(?:[^"\\]|\\.)*"|&(?!&))+/g;
const ASSIGNMENT = /^[A-Za-z_]\w*=/;
const MANAGER = /^(npm|pnpm|yarn)$/;
/** pnpm and Yarn take any other word for a script, or else for a program. */
const MANAGER_COMMAND = /^(-.*|run(-script)?|start|test|i|install|ci|add|dlx|workspaces?|recursive)$/;
/** With these, npm runs the script of another package. */
const OTHER_PACKAGE = /^(-[wC]|-ws|--(prefix|workspaces?))(=|$)/;
const BUILD_SCRIPT = /^(build|compile|clean|tsc)\b/;
const BUILD_TOOL =
  /^(tsc|tsup|babel|swc|esbuild|webpack|rollup|rimraf)( |$)|^(nest|next|nuxt|vite|astro|remix) build\b|^prisma generate\b/;
/** Ahead of a build, this clears its output, and so must not run after it. */
const CLEANS = /^(shx )?(rm|rmdir|del|del-cli) /;
/** The builder has installed the packages. */
const INSTALLS = /^(npm|pnpm|yarn) (i|install|ci)( |$)|^yarn$/;
/** These restart or compile a server while it is developed. */
export const DEVELOPMENT_RUNNER = /^(nodemon|node-dev|tsx|ts-node|ts-node-esm|ts-node-dev|tsnd|babel-node|nest)$/;
/** Scripts may name each other in a circle. */
const MAX_DEPTH = 8;

export const unquote = (word: string): string =>
  word.replace(/\\(.)|'([^']*)'|"((?:[^"\\]|\\.)*)"/g, (_all, char?: string, single?: string, double?: string) => {
    return char ?? single ?? (double ?? '').replace(/\\([$`"\\])/g, '$1');
  });

export const quote = (text: string): string =>
  /^[\w@%+=:,./-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;

/** Tells whether a word means the same without a shell. */
export function isLiteral(word: string): boolean {
  const expands = /[$`]/.test(word.replace(/\\.|'[^']*'/g, ''));
  return !expands && !/[|&;<>()*?~#]/.test(word.replace(/\\.|'[^']*'|"(?:[^"\\]|\\.)*"/g, ''));
}

export const lineOf = ({ variables, words }: Step): string => [...variables, ...words].join(' ');

/** Takes off what only sets variables or finds a program. */
function stepOf(all: string[], inherited: string[], scripts: Record<string, unknown> | undefined): Step {
  const variables = [...inherited];
  const words = [...all];
  for (;;) {
    const [first = '', second = ''] = words;
    const isProgram =
      scripts && second !== '' && !MANAGER_COMMAND.test(second) && !Object.hasOwn(scripts, unquote(second));
    if (ASSIGNMENT.test(first)) variables.push(...words.splice(0, 1));
    else if (/^(cross-env|env|export|set)$/i.test(first) && ASSIGNMENT.test(second)) words.shift();
    else if (first === 'exec' || first === 'npx') words.splice(0, /^(-y|--yes|--no-install)$/.test(second) ? 2 : 1);
    else if (MANAGER.test(first) && second === 'exec') words.splice(0, words[2] === '--' ? 3 : 2);
    else if (isProgram && /^(pnpm|yarn)$/.test(first)) words.shift();
    else
      return {
        variables,
        words: words.map((word, at) => (at ? word : word.replace(/^(\.\/)?node_modules\/\.bin\//, ''))),
      };
  }
}

/** Returns the name of the script that a step runs, followed by the arguments for it. */
function scriptCall([program = '', ...rest]: string[]): string[] {
  if (program === 'node' && rest[0] === '--run') return rest.slice(1).filter((word) => word !== '--');
  if (!MANAGER.test(program)) return [];
  const own = rest.includes('--') ? rest.slice(0, rest.indexOf('--')) : rest;
  if (program === 'npm' && own.some((word) => OTHER_PACKAGE.test(word))) return [];
  const words = rest.filter((word) => !/^(--|-s|--silent)$/.test(word));
  return /^run(-script)?$/.test(words[0] ?? '') ? words.slice(1) : words;
}

function folderAfter({ words: [program, target = '.'], folder }: Step): string | undefined {
  if (program !== 'cd') return folder;
  // The console bundles this file, so it cannot use Node's `path`.
  const parts: string[] = [];
  for (const part of `${folder ?? ''}${unquote(target)}`.split('/')) {
    if (part === '..' && parts.length > 0 && parts.at(-1) !== '..') parts.pop();
    else if (part !== '' && part !== '.') parts.push(part);
  }
  return parts.length > 0 ? `${parts.join('/')}/` : undefined;
}

/** Each script has a shell of its own, so its `cd` must not hold for the next one. */
function inSubshell(steps: Step[]): Step[] {
  if (!steps.some(({ words }) => words[0] === 'cd')) return steps;
  return [{ variables: [], words: ['(', steps.map(lineOf).join(' && '), ')'] }];
}

export const isSubshell = ({ words }: Step): boolean => words[0] === '(' && words.at(-1) === ')';

function read(scripts: Record<string, unknown>, start: string): StartScript {
  const result: StartScript = { text: String(scripts[start]), builds: [], steps: [] };
  const addBuild = (step: Step): void => {
    const cleaning = result.steps.filter(({ words, folder }) => !folder && CLEANS.test(words.join(' ')));
    result.steps = result.steps.filter((one) => !cleaning.includes(one));
    result.builds.push(...[...cleaning, step].map(lineOf));
  };
  const addEarlier = (...script: Parameters<typeof addScript>): void => {
    const before = new Set(result.steps);
    addScript(...script);
    const added = result.steps.filter((step) => !before.has(step));
    result.steps = [...result.steps.filter((step) => before.has(step)), ...inSubshell(added)];
  };
  const addScript = (name: string, inherited: string[], args: string[], depth: number): void => {
    const text = scripts[name];
    if (typeof text !== 'string') return;
    addEarlier(`pre${name}`, inherited, [], depth);
    const commands: string[][] = [[]];
    for (const word of [...(text.match(WORD) ?? []), ...args]) {
      if (word === '&&') commands.push([]);
      else commands.at(-1)?.push(word);
    }
    let exported = inherited;
    let folder: string | undefined;
    for (const [index, command] of commands.entries()) {
      const step: Step = { ...stepOf(command, exported, folder ? undefined : scripts), folder };
      folder = folderAfter(step);
      const [called = '', ...rest] = scriptCall(step.words).map((word, at) => (at ? word : unquote(word)));
      const isScript = typeof scripts[called] === 'string' && depth < MAX_DEPTH && rest.every(isLiteral);
      const isServer = name === start && index === commands.length - 1;
      const builds = isScript ? BUILD_SCRIPT.test(called) : BUILD_TOOL.test(step.words.join(' '));
      if (!isServer && INSTALLS.test(step.words.join(' '))) continue;
      if (step.words.length === 0) exported = step.variables;
      else if (builds && !isServer && step.words.every(isLiteral)) addBuild(step);
      else if (!isScript || folder) result.steps.push(step);
      else if (index < commands.length - 1 || name.startsWith('pre')) {
        addEarlier(called, step.variables, rest, depth + 1);
        addEarlier(`post${called}`, step.variables, [], depth + 1);
      } else addScript(called, step.variables, rest, depth + 1);
    }
  };
  addScript(start, [], [], 0);
  return result;
}

/** Reads `start` with the scripts that it runs, or `start:prod` if `start` is for development. */
export function readStartScript({ scripts }: PackageManifest): StartScript | undefined {
  if (typeof scripts?.['start'] !== 'string') return undefined;
  const start = read(scripts, 'start');
  const isForDevelopment = DEVELOPMENT_RUNNER.test(start.steps.at(-1)?.words[0] ?? '');
  const script = isForDevelopment && typeof scripts['start:prod'] === 'string' ? read(scripts, 'start:prod') : start;
  const server = script.steps.at(-1);
  // The runner is left out, and its mode with it, in which frameworks show their stack traces to callers.
  if (server && DEVELOPMENT_RUNNER.test(server.words[0] ?? '')) {
    server.variables = server.variables.filter((word) => !/^NODE_ENV=dev(elopment)?$/.test(unquote(word)));
  }
  return script.steps.length > 0 ? script : undefined;
}
