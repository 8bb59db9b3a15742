import semver from 'semver';
import type { BuildCache } from '../cache.js';
import type { Project } from '../project.js';
import { chooseManager } from './choose.js';
import type { Manager } from './manager.js';
import { npm } from './npm.js';
import { pnpm } from './pnpm.js';
import { obtainTool, ownNpm } from './tools.js';
import { yarnBerry } from './yarn-berry.js';
import { yarnClassic } from './yarn-classic.js';

/** This runs the scripts of a project that came with its packages. */
export const plainNpm = (): Manager => ({ ...ownNpm(), name: 'npm', lockFile: undefined, driver: npm });

/** Returns the project's own package manager, ready to run. */
export async function managerFor(project: Project, cache: BuildCache): Promise<Manager> {
  const choice = chooseManager(project);
  const tool = await obtainTool(project, choice, cache);
  const yarn = semver.major(tool.version) === 1 ? yarnClassic : yarnBerry;
  return { ...tool, name: choice.name, lockFile: choice.lockFile, driver: { npm, pnpm, yarn }[choice.name] };
}
