// These rules say what a Node project runs when its function names no entrypoint. They look at files only through
// `NodeProject`, so the CLI, the builder and the runtime can all ask.
import { goesToBackground, type NodeCommand, parseNodeCommand } from './node-command.js';
import { compiledName, type PackageManifest } from './node-project.js';
import { exportsHandler, handlesContext, listens, reexportedFile } from './node-source.js';
import {
  isLiteral,
  isSubshell,
  lineOf,
  quote,
  readStartScript,
  type StartScript,
  type Step,
  unquote,
} from './node-start-script.js';

/** Every path is relative to the folder of the project's package.json, and has forward slashes. */
export interface NodeProject {
  manifest: PackageManifest;
  isFile(path: string): boolean;
  read(path: string): string;
  /** Returns the names in the project's own folder. */
  list(): string[];
  /** Tells whether a package has installed a program. The default looks in the project's own node_modules/.bin. */
  hasProgram?(name: string): boolean;
}

/** This is what a start script does besides running its file. */
export interface Launch extends Pick<NodeCommand, 'args' | 'preloads' | 'envFiles'> {
  variables: Record<string, string>;
  /** These lines for the shell run first, as `prisma migrate deploy` does. */
  before: string[];
  /** This module of a package is run, and gets the file among its `args`. */
  program?: string;
}

export type NodeEntry =
  /** The runtime loads the file. `unused` is a start script that cannot work here, with the reason. */
  | { file: string; launch?: Launch; unused?: string }
  /** A shell runs this line, which must start a server on $PORT. */
  | { command: string };

const ENDINGS = ['.js', '.mjs', '.cjs'];
export const SCRIPT = /\.[cm]?js$/;
const CONFIG = /(^|\/)([^/]+\.(config|conf|setup)|\.[^/]+|gulpfile|gruntfile|knexfile|ormconfig)\.[cm]?js$/i;
/** These change the shell itself, so what follows them needs that shell. */
const SHELL_STATE = /^(cd|source|\.|export|set|unset|ulimit|umask|eval|if|for|while)$/;
/** These imitate a platform on a developer's machine, watch its files, or serve a front end from its source. */
const NO_SERVER =
  /^(wrangler|vercel|netlify|serverless|sls|sam|firebase|fission|tsc|react-scripts|vue-cli-service|vite|ng|parcel|webpack(-dev-server)?)$/;
const ALWAYS_THERE = /^(node|sh|bash|cd|source|\.|npm)$|\//;

/** Finds a script as `require` would, or the one that the builder has compiled from it. */
export function findScript(project: Pick<NodeProject, 'isFile'>, name: string): string | undefined {
  const compiled = compiledName(name.replace(/^(\.\/)+|\/+$/g, ''));
  const stems = [compiled, `${compiled}/index`];
  const candidates = [...stems.flatMap((stem) => ENDINGS.map((ending) => stem + ending)), compiled];
  if (SCRIPT.test(compiled)) candidates.unshift(compiled);
  return candidates.find((file) => project.isFile(file));
}

/** A file in `dist` is in `dist/src` if its compiler took in more than `src`, and beside its source if ours made it. */
function findOutput(project: NodeProject, name: string): string | undefined {
  const [, folder, inner] = /^(?:\.\/)?(dist|build|out|lib)\/(.+)/.exec(name) ?? [];
  const others = folder && inner ? [`${folder}/src/${inner}`, `src/${inner}`, inner] : [];
  return firstOf([name, ...others], (candidate) => findScript(project, candidate));
}

function firstOf<T>(names: (string | undefined)[], find: (name: string) => T | undefined): T | undefined {
  for (const name of names) {
    const found = name ? find(name) : undefined;
    if (found !== undefined) return found;
  }
  return undefined;
}

/** Returns the file that `exports` gives for the package itself. */
function exportedFile(exports: unknown): string | undefined {
  if (typeof exports === 'string') return exports;
  const targets = Object.entries(exports ?? {}).filter(([key]) => /^(\.|\d+|node|import|require|default)$/.test(key));
  return targets.map(([, target]) => exportedFile(target)).find(Boolean);
}

const exportsOf = (manifest: PackageManifest) => exportedFile((manifest as { exports?: unknown }).exports);
const mainOf = ({ main }: PackageManifest): string | undefined => (typeof main === 'string' ? main : undefined);

/** Returns the file that the project names without its start script, or else the one that it most likely means. */
export function findMainFile(project: NodeProject): string | undefined {
  const { manifest } = project;
  const unlessConfig = (file: string | undefined) =>
    file && (CONFIG.test(file) || (file === 'config.js' && !exportsHandler(project.read(file)))) ? undefined : file;
  const named =
    firstOf([mainOf(manifest), 'index'], (name) => unlessConfig(findScript(project, name))) ??
    firstOf([mainOf(manifest), exportsOf(manifest)], (name) => unlessConfig(findOutput(project, name)));
  if (named) return named;
  const scripts = project.list().filter((name) => SCRIPT.test(name) && !name.startsWith('.'));
  // Beside a start script, a framework's config file shows that the one other script is the framework's too.
  if (scripts.length > 1 && manifest.scripts?.['start'] !== undefined) return findScript(project, 'src/index');
  const [only, ...others] = scripts.filter(unlessConfig);
  const inSources = findScript(project, 'src/index');
  if (only === undefined || others.length > 0) return inSources;
  return inSources && !exportsHandler(project.read(only)) && !listens(project.read(only)) ? inSources : only;
}

/** fastify-cli only loads the file as a plugin and listens, so it can run in the runtime's process too. */
function fastifyCommand({ words }: Step): (NodeCommand & { program: string }) | undefined {
  if (words[0] !== 'fastify' || words[1] !== 'start' || !words.every(isLiteral)) return undefined;
  const args = words
    .slice(1)
    .map(unquote)
    .filter((word) => !/^(-w|--watch)$/.test(word));
  const script = args.findLast(
    (word, at) =>
      /\.[cm]?[jt]s$/.test(word) && !/^(-[riLc]|--(require|import|logging-module|config))$/.test(args[at - 1] ?? ''),
  );
  return script ? { program: 'fastify-cli/cli.js', script, args, preloads: [], envFiles: [], flags: [] } : undefined;
}

/** Returns the file's path from the folder that the step runs in. */
function fileOf(project: NodeProject, { script }: NodeCommand, { folder }: Step): string | undefined {
  if (folder)
    return /^\.\/?$/.test(script) ? '.' : findScript({ isFile: (file) => project.isFile(folder + file) }, script);
  return /^\.\/?$/.test(script) ? findMainFile(project) : findOutput(project, script);
}

/** Development tools are not installed, so Node runs what the builder has compiled in their place. */
function shellLine(project: NodeProject, step: Step): string {
  const command = parseNodeCommand(step);
  const file = command && fileOf(project, command, step);
  if (!command || !file) return lineOf(step);
  const preloads = command.preloads.flatMap(({ specifier, isImport }) => [
    isImport ? '--import' : '-r',
    compiledName(specifier),
  ]);
  const envFiles = command.envFiles
    .filter((name) => project.isFile((step.folder ?? '') + name))
    .map((name) => `--env-file=${name}`);
  return lineOf({
    ...step,
    words: ['node', ...command.flags, ...envFiles, ...preloads, file, ...command.args].map(quote),
  });
}

function asCommand(project: NodeProject, { steps }: StartScript): NodeEntry {
  const lines = steps.map((step) =>
    shellLine(project, { ...step, variables: step.variables.filter((word) => !/^PORT=\d+$/.test(word)) }),
  );
  // The platform chooses the port.
  const server = lines.pop()?.replace(/( -p | --port[ =])\d+(?= |$)/, '$1$$PORT');
  return { command: [...lines, server].join(' && ') };
}

function asFile(project: NodeProject, { steps }: StartScript, server: Step): NodeEntry | 'missing' | undefined {
  const command: (NodeCommand & { program?: string }) | undefined = parseNodeCommand(server) ?? fastifyCommand(server);
  if (!command) return undefined;
  const file = fileOf(project, command, server);
  if (!file) return 'missing';
  const earlier = steps.slice(0, -1);
  const needsShell =
    !server.variables.every((word) => isLiteral(word) && !/^NODE_(PATH|EXTRA_CA_CERTS)=/.test(word)) ||
    earlier
      .filter((step) => !isSubshell(step))
      .some(
        ({ words }) =>
          SHELL_STATE.test(words[0] ?? '') || words.some((word) => /[;&(]|\|\|/.test(word) && !isLiteral(word)),
      );
  const variables = Object.fromEntries(
    server.variables.map((word) => unquote(word).split(/=(.*)/s, 2) as [string, string]),
  );
  const { NODE_OPTIONS = '', ...others } = variables;
  const options = parseNodeCommand({ variables: [], words: ['node', ...(NODE_OPTIONS.match(/\S+/g) ?? []), 'x'] });
  if (!options || needsShell || command.flags.length + options.flags.length > 0) return undefined;
  if (/\bcluster\w*(\.default)?\.fork\(/.test(project.read(file))) return undefined;
  const { program, script, envFiles } = command;
  const launch = {
    variables: others,
    before: earlier.map((step) => shellLine(project, step)),
    args: program ? command.args.map((word) => (word === script ? file : word)) : command.args,
    preloads: [...options.preloads, ...command.preloads],
    envFiles,
  };
  return { file, launch: program ? { ...launch, program } : launch };
}

/** Returns why a script that needs a process of its own would not serve, though the main file would. */
function obstacle(project: NodeProject, server: Step, main: string): string | undefined {
  const [program = ''] = server.words;
  if (NO_SERVER.test(program)) return `${program} is a tool for development`;
  const installed = project.hasProgram?.(program) ?? project.isFile(`node_modules/.bin/${program}`);
  if (!installed && !ALWAYS_THERE.test(program) && !parseNodeCommand(server)) return `${program} is not installed`;
  if (goesToBackground(server)) return `${program} would put the server in the background`;
  const source = project.read(main);
  const ignoresPort = listens(source) && !/env\W+PORT\b|\bPORT\b.*\}\s*=\s*process\.env/.test(source);
  return ignoresPort && !/\.fork\(/.test(source) ? `${main} does not read PORT` : undefined;
}

function isFunctionFile(project: NodeProject, file: string): boolean {
  const source = project.read(file);
  if (exportsHandler(source)) return true;
  const passedOn = reexportedFile(source);
  const origin = passedOn && findScript(project, file.slice(0, file.lastIndexOf('/') + 1) + passedOn.slice(2));
  return Boolean(origin && exportsHandler(project.read(origin)));
}

/** Gives nothing if the project has neither a file to load nor a script to run. */
export function findNodeEntry(project: NodeProject): NodeEntry | undefined {
  const main = findMainFile(project);
  const start = readStartScript(project.manifest);
  const server = start?.steps.at(-1);
  if (!start || !server) {
    // This is npm's own default for `start`.
    const yields = (file: string) => !listens(project.read(file)) && !isFunctionFile(project, file);
    const isDefault =
      main !== 'server.js' &&
      project.isFile('server.js') &&
      (!main || (listens(project.read('server.js')) && yields(main)));
    const file = isDefault ? 'server.js' : main;
    return file === undefined ? undefined : { file };
  }
  // The start script of a function is for trying it out.
  if (main && isFunctionFile(project, main)) return { file: main };
  const entry = asFile(project, start, server);
  if (typeof entry === 'object') {
    const callsMain = main && 'file' in entry && handlesContext(project.read(entry.file));
    return callsMain ? { file: main } : entry;
  }
  if (!main) return entry === 'missing' ? undefined : asCommand(project, start);
  const reason = entry === 'missing' ? 'its file does not exist' : obstacle(project, server, main);
  return reason
    ? { file: main, unused: `The start script "${start.text}" is not used, since ${reason}.` }
    : asCommand(project, start);
}

/**
 * Returns the files that package.json names as its entry or for its start, as they are written there and whether or
 * not they exist. The builder must compile those that are TypeScript, and the CLI must upload those that are not built.
 */
export function namedFiles(manifest: PackageManifest): string[] {
  const started = (readStartScript(manifest)?.steps ?? []).toReversed().flatMap((step) => {
    const command = parseNodeCommand(step) ?? fastifyCommand(step);
    const preloads = (command?.preloads ?? []).map(({ specifier }) => specifier).filter((name) => name.startsWith('.'));
    const files = command && command.script !== '.' ? [command.script, ...preloads] : preloads;
    return files.map((file) => (step.folder ?? '') + file);
  });
  return [...started, mainOf(manifest), exportsOf(manifest)].filter((name) => name !== undefined);
}

/** Says why no entry was found, and which setting would help. */
export function describeNoEntry(project: NodeProject, entrypoint?: string): string {
  const [named] = namedFiles(project.manifest);
  const missing = named ? `: package.json names ${named}, which does not exist` : '';
  const problem = entrypoint
    ? `The entrypoint "${entrypoint}" names no script`
    : `It is not clear which file to load${missing}`;
  const scripts = project.list().filter((name) => SCRIPT.test(name) && !name.startsWith('.'));
  return (
    `${problem}. Set the entrypoint to file or file.export, or give package.json a "main" or a "start" script. ` +
    `Scripts in the top folder: ${scripts.slice(0, 20).join(', ') || 'none'}.`
  );
}
