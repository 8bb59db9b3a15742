import { randomBytes } from 'node:crypto';
import { mkdir, readdir, readFile, rename, rm, stat, writeFile } from 'node:fs/promises';
import path from 'node:path';
import {
  DEFAULT_NAMESPACE,
  type IdKey,
  idKey,
  parseIdKey,
  type ResourceId,
} from '../../../../../api/resources/identity.js';
import type { FileThreads } from '../../../../../runtime/file-work/file-threads.js';
import { Tally } from '../../../../platform/tally.js';
import type { Stored } from '../../backend.js';
import { inKeepingOrder } from './eviction.js';

const UNUSED_MS = 30 * 24 * 3600 * 1000;
/** An entry is named by its function's key, or by this and its namespace if it holds downloads. */
const DOWNLOADS = '@';
const ignore = (): undefined => undefined;

const namespaceIn = (name: string): string => (name.startsWith(DOWNLOADS) ? name.slice(1) : parseIdKey(name).namespace);

/**
 * Keeps what each function's last build has left for its next. A build takes the folder away and brings it back, so no
 * two ever share one. It also keeps each namespace's downloads, which all of its builds share. A cache saves only time,
 * so nothing here fails.
 */
export class BuildCaches {
  /** This maps the folders that builds have taken to their functions, as long as those exist. */
  private readonly taken = new Map<string, IdKey>();
  /** This counts the running builds that use each entry of downloads. */
  private readonly users = new Tally();
  /** These entries go when their last build ends. */
  private readonly doomed = new Set<string>();

  constructor(
    private readonly folder: string,
    private readonly maxBytes: number,
    private readonly threads: FileThreads,
  ) {}

  /** Moves the function's cache in place of the empty folder `target`, if there is one. */
  async take(id: ResourceId, target: string): Promise<void> {
    this.taken.set(target, idKey(id));
    await rm(target, { recursive: true, force: true });
    await rename(this.treeOf(idKey(id)), target).catch(() => mkdir(target));
  }

  /** Moves `source` back, unless another build of the function has been quicker. */
  async keep(id: ResourceId, source: string): Promise<void> {
    if (!this.taken.delete(source)) return;
    const tree = this.treeOf(idKey(id));
    try {
      await mkdir(path.dirname(tree), { recursive: true, mode: 0o700 });
      await rename(source, tree);
    } catch {
      return;
    }
    this.measure(idKey(id));
  }

  /** Runs a build with its namespace's folder for downloads. `default` has none, and uses the user's own caches. */
  async withDownloads<T>(namespace: string, build: (folder: string | undefined) => Promise<T>): Promise<T> {
    if (namespace === DEFAULT_NAMESPACE) return build(undefined);
    const name = DOWNLOADS + namespace;
    this.users.add(name, 1);
    try {
      await mkdir(this.treeOf(name), { recursive: true, mode: 0o700 }).catch(ignore);
      return await build(this.treeOf(name));
    } finally {
      if (this.users.add(name, -1) === 0 && this.doomed.delete(name)) void this.remove(name);
      else this.measure(name);
    }
  }

  forget(id: ResourceId): void {
    for (const [folder, owner] of this.taken) if (owner === idKey(id)) this.taken.delete(folder);
    void this.remove(idKey(id));
  }

  forgetNamespace(namespace: string): void {
    void this.remove(DOWNLOADS + namespace);
  }

  async keepOnly(stored: Stored): Promise<void> {
    for (const name of await readdir(this.folder).catch(() => [])) {
      const isKept = name.startsWith(DOWNLOADS)
        ? stored.hasNamespace(namespaceIn(name))
        : stored.hasFunction(parseIdKey(name));
      if (!isKept) await this.remove(name);
    }
  }

  private treeOf(name: string): string {
    return path.resolve(this.folder, name, 'tree');
  }

  /** The time of the file with the size also tells when the entry was last used. */
  private measure(name: string): void {
    const file = path.join(this.folder, name, 'bytes');
    this.threads
      .run('measureTree', this.treeOf(name))
      .then((bytes) => writeFile(file, String(bytes)))
      .then(() => this.trim())
      .catch(ignore);
  }

  /** Drops the caches that have the least right to stay, until the rest are within the bound. */
  private async trim(): Promise<void> {
    const entries = [];
    for (const name of await readdir(this.folder)) {
      const file = path.join(this.folder, name, 'bytes');
      const bytes = Number(await readFile(file, 'utf8').catch(() => 0));
      const stats = await stat(file)
        .catch(() => stat(path.dirname(file)))
        .catch(ignore);
      entries.push({ name, bytes, usedAt: stats?.mtimeMs ?? 0 });
    }
    let total = 0;
    for (const { name, bytes, usedAt } of inKeepingOrder(entries, (entry) => namespaceIn(entry.name))) {
      if (total + bytes > this.maxBytes || Date.now() - usedAt > UNUSED_MS) await this.remove(name);
      else total += bytes;
    }
  }

  /** The entry is renamed first, so that no build takes a tree that is half removed. */
  private async remove(name: string): Promise<void> {
    if (this.users.get(name) > 0) {
      this.doomed.add(name);
      return;
    }
    const removed = path.join(this.folder, `.${randomBytes(6).toString('hex')}`);
    await rename(path.join(this.folder, name), removed)
      .then(() => this.threads.run('removeTree', removed))
      .catch(ignore);
  }
}
