import { existsSync, mkdirSync, renameSync } from 'node:fs';
import path from 'node:path';
import { messageOf } from '../../../api/errors.js';
import { copyTree, removeTree } from '../../file-work/copy-tree.js';
import { namesIn } from './files.js';

type Kind = 'tool' | 'packages';

/** Files are copied and never linked, since a script that writes to one would change the cache too. */
export function copyPaths(from: string, to: string, paths: string[]): void {
  for (const file of paths.filter((one) => existsSync(path.join(from, one)))) {
    const target = path.join(to, file);
    mkdirSync(path.dirname(target), { recursive: true });
    removeTree(target);
    copyTree({ source: path.join(from, file), target, sharePackages: false, digest: undefined, slowly: false });
  }
}

/** Keeps one entry of each kind for the function's next build, if the platform gave the build a folder for that. */
export class BuildCache {
  private readonly folder: string | undefined;

  constructor(cacheDir: string | undefined) {
    this.folder = cacheDir ? path.resolve(cacheDir, 'node') : undefined;
  }

  find(kind: Kind, key: string): string | undefined {
    const entry = this.folder && path.join(this.folder, `${kind}-${key}`);
    return entry && existsSync(entry) ? entry : undefined;
  }

  /** An entry appears and goes in one step, so a build that is killed leaves none that is incomplete. */
  store(kind: Kind, key: string, root: string, paths: string[]): void {
    const { folder } = this;
    if (folder === undefined) return;
    const unfinished = path.join(folder, 'unfinished');
    try {
      removeTree(unfinished);
      for (const old of namesIn(folder).filter((name) => name.startsWith(`${kind}-`))) {
        renameSync(path.join(folder, old), unfinished);
        removeTree(unfinished);
      }
      mkdirSync(unfinished, { recursive: true });
      copyPaths(root, unfinished, paths);
      renameSync(unfinished, path.join(folder, `${kind}-${key}`));
    } catch (error) {
      console.log(`Warning: nothing is kept for the next build: ${messageOf(error)}`);
    }
  }
}
