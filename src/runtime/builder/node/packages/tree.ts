// This file reads an installed tree as Node does, so it holds for the layout of every package manager.
import { existsSync, realpathSync } from 'node:fs';
import path from 'node:path';
import type { PackageManifest } from '../../../../api/runtimes/node-project.js';
import { readManifest } from '../../../../api/runtimes/node-workspaces.js';
import { namesIn } from '../files.js';

export interface Installed {
  /** This is the entry in a node_modules, which may be a link. */
  entry: string;
  /** This is where the entry leads. */
  folder: string;
  manifest: PackageManifest;
}

/** Returns where Node finds a package from this folder. */
export function findInstalled(root: string, from: string, name: string): string | undefined {
  const entry = path.join(from, 'node_modules', name);
  if (existsSync(entry)) return entry;
  return from.length > root.length ? findInstalled(root, path.dirname(from), name) : undefined;
}

/** A dependency's package.json is not the user's to mend, so a bad one counts as empty. */
export function installedManifest(folder: string): PackageManifest {
  try {
    return readManifest(folder) ?? {};
  } catch {
    return {};
  }
}

/** Returns the folders in which pnpm keeps one package each, with links to what that depends on. */
export function pnpmSlots(modules: string): string[] {
  const store = path.join(modules, '.pnpm');
  return namesIn(store)
    .map((name) => path.join(store, name))
    .filter((slot) => existsSync(path.join(slot, 'node_modules')));
}

/** Returns a node_modules, and those that pnpm keeps within it. */
export function withPnpmFolders(modules: string): string[] {
  const inner = [path.join(modules, '.pnpm'), ...pnpmSlots(modules)].map((slot) => path.join(slot, 'node_modules'));
  return [modules, ...inner];
}

export function entriesIn(modules: string): string[] {
  return namesIn(modules)
    .filter((name) => !name.startsWith('.'))
    .map((name) => path.join(modules, name))
    .flatMap((entry) =>
      path.basename(entry).startsWith('@') ? namesIn(entry).map((name) => path.join(entry, name)) : entry,
    );
}

/** Returns the packages in these folders named node_modules, without those that are nested in a package. */
export function listInstalled(moduleFolders: string[]): Installed[] {
  const manifests = new Map<string, PackageManifest>();
  return moduleFolders
    .flatMap(withPnpmFolders)
    .flatMap(entriesIn)
    .filter((entry) => existsSync(path.join(entry, 'package.json')))
    .map((entry) => {
      const folder = realpathSync(entry);
      const manifest = manifests.get(folder) ?? installedManifest(folder);
      manifests.set(folder, manifest);
      return { entry, folder, manifest };
    });
}
