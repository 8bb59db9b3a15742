import { randomBytes } from 'node:crypto';
import { mkdir, readdir, readFile, rename, rm, stat, writeFile } from 'node:fs/promises';
import path from 'node:path';
import { type IdKey, idKey, type ResourceId } from '../../../../../api/resources/identity.js';
import type { FileThreads } from '../../../../../runtime/file-work/file-threads.js';

const UNUSED_MS = 30 * 24 * 3600 * 1000;
const ignore = (): undefined => undefined;

/**
 * Keeps what each function's last build has left for its next. A build takes the folder away and brings it back, so no
 * two ever share one. A cache saves only time, so nothing here fails.
 */
export class BuildCaches {
  /** This maps the folders that builds have taken to their functions, as long as those exist. */
  private readonly taken = new Map<string, IdKey>();

  constructor(
    private readonly folder: string,
    private readonly maxBytes: number,
    private readonly threads: FileThreads,
  ) {}

  /** Moves the function's cache in place of the empty folder `target`, if there is one. */
  async take(id: ResourceId, target: string): Promise<void> {
    this.taken.set(target, idKey(id));
    await rm(target, { recursive: true, force: true });
    await rename(this.treeOf(id), target).catch(() => mkdir(target));
  }

  /** Moves `source` back, unless another build of the function has been quicker. */
  async keep(id: ResourceId, source: string): Promise<void> {
    if (!this.taken.delete(source)) return;
    const tree = this.treeOf(id);
    try {
      await mkdir(path.dirname(tree), { recursive: true, mode: 0o700 });
      await rename(source, tree);
    } catch {
      return;
    }
    this.threads
      .run('measureTree', tree)
      .then((bytes) => writeFile(path.join(path.dirname(tree), 'bytes'), String(bytes)))
      .then(() => this.trim())
      .catch(ignore);
  }

  forget(id: ResourceId): void {
    for (const [folder, owner] of this.taken) if (owner === idKey(id)) this.taken.delete(folder);
    void this.remove(path.dirname(this.treeOf(id)));
  }

  private treeOf(id: ResourceId): string {
    return path.join(this.folder, encodeURIComponent(idKey(id)), 'tree');
  }

  /** Drops the caches that were used least lately, until the rest are within the bound. */
  private async trim(): Promise<void> {
    const entries = [];
    for (const name of await readdir(this.folder)) {
      const entry = path.join(this.folder, name);
      const bytes = Number(await readFile(path.join(entry, 'bytes'), 'utf8').catch(() => 0));
      entries.push({ entry, bytes, usedAt: (await stat(entry).catch(ignore))?.mtimeMs ?? 0 });
    }
    let total = 0;
    for (const { entry, bytes, usedAt } of entries.sort((one, other) => other.usedAt - one.usedAt)) {
      if (total + bytes > this.maxBytes || Date.now() - usedAt > UNUSED_MS) await this.remove(entry);
      else total += bytes;
    }
  }

  /** The entry is renamed first, so that no build takes a tree that is half removed. */
  private async remove(entry: string): Promise<void> {
    const removed = path.join(this.folder, `.${randomBytes(6).toString('hex')}`);
    await rename(entry, removed)
      .then(() => this.threads.run('removeTree', removed))
      .catch(ignore);
  }
}
