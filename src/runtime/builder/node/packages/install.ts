import path from 'node:path';
import { globSync } from 'tinyglobby';
import { INSTALL_SCRIPTS } from '../../../../api/runtimes/node-project.js';
import { isFolder, localInputs, type Package } from '../../../../api/runtimes/node-workspaces.js';
import { removeTree } from '../../../file-work/copy-tree.js';
import { type BuildCache, copyPaths } from '../cache.js';
import { manifestText, TemporaryEdits } from '../files.js';
import type { Manager } from '../managers/manager.js';
import { manifestFile, type Project } from '../project.js';
import { installKey } from './install-key.js';
import { linkSiblings } from './local-packages.js';
import { type Installed, listInstalled } from './tree.js';

export interface Installation {
  /** These are all the places where the project may have a node_modules. */
  moduleFolders: string[];
  installed: Installed[];
  /** The packages came from the cache, so none of their scripts has run in this build. */
  isReused: boolean;
}

/** A package manager runs these too when it sets up a checkout. */
const CHECKOUT_SCRIPTS = ['prepublish', 'preprepare', 'prepare', 'postprepare', 'pnpm:devPreinstall', 'dependencies'];

/** These records of an install hold times, paths and registries' addresses, which may have a password in them. */
const RECORDS = ['.package-lock.json', '.modules.yaml', '.pnpm/lock.yaml', '.pnpm-workspace-state*', '.yarn-integrity'];

/** The project's own scripts read its source, so they run after the install, whose result can then be reused. */
function withoutOwnScripts({ manifest }: Package): string {
  const scripts = Object.entries(manifest.scripts ?? {}).filter(
    ([name]) => !INSTALL_SCRIPTS.includes(name) && !CHECKOUT_SCRIPTS.includes(name),
  );
  return manifestText({ ...manifest, scripts: Object.fromEntries(scripts), gypfile: false });
}

function removeRecords(moduleFolders: string[], installed: Installed[]): void {
  for (const cwd of moduleFolders) {
    for (const file of globSync(RECORDS, { cwd, absolute: true, dot: true })) removeTree(file);
  }
  // node-gyp notes all of npm's settings here.
  for (const { folder } of installed) removeTree(path.join(folder, 'build/config.gypi'));
}

async function runManagerInstall(project: Project, manager: Manager, dev: boolean): Promise<void> {
  const { name, version, lockFile } = manager;
  const which = dev ? 'all packages' : 'the production packages';
  const source = lockFile ? `from ${lockFile}` : 'but there is no lock file to fix the versions';
  console.log(`Installing ${which} with ${name} ${version}, ${source}.`);
  const edits = new TemporaryEdits(project.root);
  for (const one of [project.top, ...project.members]) edits.write(manifestFile(one), withoutOwnScripts(one));
  await manager.driver.install({ project, manager, dev, edits });
  edits.undo();
  linkSiblings(project);
}

/** Fills node_modules, from the cache if nothing that decides its contents has changed. */
export async function installPackages(
  project: Project,
  manager: Manager,
  dev: boolean,
  cache: BuildCache,
): Promise<Installation> {
  const { root, top, members } = project;
  const own = [top, ...members].map(({ folder }) => folder);
  // A member is linked, so its files are no part of an install.
  const locals = localInputs(root, [top, ...members]).filter((file) => !own.includes(file));
  const localFolders = locals.filter((file) => isFolder(path.join(root, file)));
  const modules = [...own, ...localFolders].map((folder) => path.posix.join(folder, 'node_modules'));
  const moduleFolders = modules.map((folder) => path.join(root, folder));
  const paths = [...modules, ...(manager.driver.stateFiles ?? [])];

  const key = installKey(project, manager, dev, locals);
  const kept = cache.find('packages', key);
  if (kept) {
    console.log('Reusing the packages of the last build, since nothing that decides them has changed.');
    copyPaths(kept, root, paths);
    return { moduleFolders, installed: listInstalled(moduleFolders), isReused: true };
  }
  await runManagerInstall(project, manager, dev);
  const installed = listInstalled(moduleFolders);
  removeRecords(moduleFolders, installed);
  cache.store('packages', key, root, paths);
  return { moduleFolders, installed, isReused: false };
}
