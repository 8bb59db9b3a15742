// This file does in the runtime's own process what a start script does ahead of its file.
import type { SpecializeRequest } from '../../../api/protocol/runtime.js';
import { findScript, type Launch, type NodeProject } from '../../../api/runtimes/node-entry.js';
import { fs, modules, path, url, util } from '../builtins.js';
import { FunctionFault } from '../logs/describe-error.js';
import { log } from '../logs/frames.js';
import type { CommonJsModule } from '../pack/internals.js';
import type { FunctionFolder } from './function-folder.js';

/** A shell ends with this status when it cannot find the program. */
const NOT_FOUND = 127;

/** The function's own variables go ahead of the script's, and all of those ahead of a file's. */
function setVariables({ variables, envFiles }: Launch, project: NodeProject, own: Record<string, string>): void {
  const { name, version } = project.manifest as Record<string, unknown>;
  if (typeof name === 'string') process.env['npm_package_name'] = name;
  if (typeof version === 'string') process.env['npm_package_version'] = version;
  Object.assign(process.env, variables, own);
  // The last file has the last word.
  for (const file of envFiles.toReversed()) {
    if (!project.isFile(file)) {
      log('platform', `The start script's ${file} was not uploaded, so only the function's own variables are set.`);
      continue;
    }
    const found = util.parseEnv(new TextDecoder().decode(fs.readFileSync(file))) as Record<string, string>;
    for (const [key, value] of Object.entries(found)) process.env[key] ??= value;
  }
}

async function runSteps(lines: string[], place: FunctionFolder): Promise<void> {
  const { runStep } = await import('./start-command.js');
  for (const line of lines) {
    const { status, tail } = await runStep(line, place);
    if (status === 0) continue;
    const advice = status === NOT_FOUND ? ' Its program must be among the "dependencies" of package.json.' : '';
    const problem = `The start script's step "${line}" failed with status ${String(status)}.${advice}`;
    throw new FunctionFault(`${problem}${tail && ` It wrote:\n${tail}`}`);
  }
}

/** Node has no public way to import a package as if from another folder. */
function importFrom(file: string, specifier: string): Promise<unknown> {
  const module = new modules.Module(file) as CommonJsModule;
  module._compile('module.exports = (specifier) => import(specifier);', file);
  return (module.exports as (specifier: string) => Promise<unknown>)(specifier);
}

async function preload({ preloads }: Launch, project: NodeProject, base: string): Promise<void> {
  const { devDependencies = {} } = project.manifest;
  // Node takes all of `--require` ahead of `--import`.
  for (const { specifier, isImport } of preloads.toSorted((a, b) => Number(a.isImport) - Number(b.isImport))) {
    const own = specifier.startsWith('.') ? findScript(project, specifier) : undefined;
    const target = own ? path.resolve(own) : specifier;
    const name = /^(@[^/]+\/)?[^/]*/.exec(specifier)?.[0] ?? '';
    try {
      if (isImport) await importFrom(base, own ? url.pathToFileURL(target).href : target);
      else modules.createRequire(base)(target);
    } catch (error) {
      const isMissing = (error as NodeJS.ErrnoException | undefined)?.code?.endsWith('MODULE_NOT_FOUND');
      if (!isMissing || !Object.hasOwn(devDependencies, name)) throw error;
      log('platform', `The start script's ${specifier} is not loaded, as it is among the "devDependencies".`);
    }
  }
}

/** Returns the file that is then to be run. */
export async function prepareLaunch(
  { launch, project }: { launch: Launch; project: NodeProject },
  file: string,
  place: FunctionFolder,
  { fission }: SpecializeRequest,
): Promise<string> {
  if (launch.before.length > 0) await runSteps(launch.before, place);
  setVariables(launch, project, fission?.env ?? {});
  const base = path.join(place.folder, '[start]');
  await preload(launch, project, base);
  if (!launch.program) return file;
  try {
    return modules.createRequire(base).resolve(launch.program);
  } catch {
    const [name] = launch.program.split('/', 1);
    throw new FunctionFault(`The start script needs ${name ?? ''}, which must be among the "dependencies".`);
  }
}
