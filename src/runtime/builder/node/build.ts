import { hasDependencies } from '../../../api/runtimes/node-project.js';
import type { BuildCache } from './cache.js';
import { checkEngines } from './engines.js';
import { managerFor, plainNpm } from './managers/index.js';
import { type Installation, installPackages } from './packages/install.js';
import { checkLocalPackages } from './packages/local-packages.js';
import { pruneDevelopmentPackages } from './packages/prune.js';
import type { Project } from './project.js';
import { runsScripts, ScriptRunner } from './scripts.js';
import { removeBuildCaches } from './tidy.js';
import { compileSources, needsDevelopmentBase } from './typescript/quick-path.js';

/** Installs what the project needs, and runs its scripts. Gives nothing if nothing was installed. */
async function installAndRun(project: Project, dev: boolean, cache: BuildCache): Promise<Installation | undefined> {
  const { top, built, hasPackages } = project;
  if (hasPackages) console.log('Keeping the node_modules that came with the source.');
  const installs =
    !hasPackages &&
    [top, ...built].some(({ manifest }) => hasDependencies(manifest, dev ? manifest.devDependencies : {}));
  if (!installs && !runsScripts(project)) return undefined;
  if (installs) checkLocalPackages(project, dev);
  const manager = hasPackages ? plainNpm() : await managerFor(project, cache);
  // Yarn 2 runs no script before it has installed, even if that is nothing.
  const needsState = manager.driver.stateFiles !== undefined;
  const installation = installs || needsState ? await installPackages(project, manager, dev, cache) : undefined;
  const scripts = new ScriptRunner(project, manager);
  if (installation?.isReused) await scripts.refreshDependencies(installation.installed);
  await scripts.runOwnScripts();
  return installation;
}

export async function buildProject(project: Project, cache: BuildCache): Promise<void> {
  checkEngines(project);
  const dev = runsScripts(project) || needsDevelopmentBase(project);
  const installation = await installAndRun(project, dev, cache);
  await compileSources(project);
  if (installation && dev) pruneDevelopmentPackages(project, installation.moduleFolders, installation.installed);
  removeBuildCaches(project);
}
