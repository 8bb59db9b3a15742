import type { TemporaryEdits } from '../files.js';
import type { Project } from '../project.js';
import { type Outcome, run, type RunOptions } from '../run.js';

export type ManagerName = 'npm' | 'pnpm' | 'yarn';

/** A tool is one version of a package manager, ready to run. */
export interface Tool {
  version: string;
  command: string[];
  /** Scripts that call the package manager by its name find it in these folders. */
  bins: string[];
}

export interface Manager extends Tool {
  name: ManagerName;
  lockFile: string | undefined;
  driver: Driver;
}

export interface Install {
  project: Project;
  manager: Manager;
  /** The development packages are installed too. */
  dev: boolean;
  edits: TemporaryEdits;
}

/** A driver knows the commands and habits of one kind of package manager. */
export interface Driver {
  /** The manager gets these variables whenever it runs, also from a script. */
  variables?: (project: Project) => Record<string, string>;
  /** Fills node_modules with what the lock file says, if there is one. */
  install: (install: Install) => Promise<void>;
  /** The manager runs no script without these files, which its install writes beside node_modules. */
  stateFiles?: string[];
}

export function runManager(
  project: Project,
  manager: Manager,
  args: string[],
  { cwd = project.root, env = {}, ...options }: Partial<Omit<RunOptions, 'bins'>> = {},
): Promise<Outcome> {
  const variables = { ...manager.driver.variables?.(project), ...env };
  return run([...manager.command, ...args], { ...options, cwd, env: variables, bins: manager.bins });
}

export function outOfDate({ name, lockFile = 'The lock file' }: Manager, detail = ''): Error {
  return new Error(
    `${lockFile} is out of date: it does not match package.json${detail}. Run "${name} install", and deploy again.`,
  );
}

/** Runs a step of an install. The log has the manager's own words, but its last lines are often only advice. */
export async function runInstall(
  { project, manager }: Install,
  args: string[],
  { env, staleLock }: { env?: Record<string, string>; staleLock?: RegExp },
): Promise<void> {
  const { failure, output } = await runManager(project, manager, args, { env, capture: 'too' });
  if (failure === undefined) return;
  if (staleLock?.test(output)) throw outOfDate(manager);
  const isRefused = /\b(E40[13]|ERR_PNPM_FETCH_40[13]|YN0041|401 Unauthorized|403 Forbidden)\b/.test(output);
  const advice = isRefused
    ? " The registry refused it: give the environment's builds a token with --build-secret."
    : '';
  throw new Error(`${manager.name} could not install the dependencies.${advice}`);
}
