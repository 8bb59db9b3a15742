import { type Database, open, type RootDatabase } from 'lmdb';
import { MAX_KEY_BYTES } from '../check-transaction.js';
import { prefixRange } from '../key-range.js';
import type { Commit, Entry, Guard, Operation } from '../key-value-driver.js';
import { History } from './history.js';

/** A stored value starts with the revision that wrote it. */
const REVISION_BYTES = 8;

const toEntry = (key: string, stored: Buffer): Entry => ({
  key,
  value: stored.subarray(REVISION_BYTES),
  revision: Number(stored.readBigUInt64BE()),
});

const canExist = (key: string): boolean => Buffer.byteLength(key) <= MAX_KEY_BYTES;

/** These are the tables of an open database. All reads in one turn of the event loop see one snapshot. */
export class Tables {
  readonly history: History;
  private readonly root: RootDatabase;
  private readonly entries: Database<Buffer, Buffer>;

  constructor(folder: string) {
    // An overlapping sync would answer a commit, and show it to readers, before it is on disk.
    this.root = open({ path: folder, noSubdir: false, overlappingSync: false });
    this.entries = this.root.openDB({ name: 'entries', keyEncoding: 'binary', encoding: 'binary' });
    this.history = new History(this.root);
  }

  get(key: string): Entry | undefined {
    const stored = canExist(key) ? this.entries.get(Buffer.from(key)) : undefined;
    return stored && toEntry(key, stored);
  }

  list(prefix: string, after?: string, limit?: number): Entry[] {
    if (!canExist(prefix)) return [];
    // One byte more than the longest key decides every comparison.
    const { start, end } = prefixRange(prefix, after);
    const found = this.entries.getRange({ start: start.subarray(0, MAX_KEY_BYTES + 1), end, limit });
    return Array.from(found, ({ key, value }) => toEntry(key.toString(), value));
  }

  count(prefix: string): number {
    return canExist(prefix) ? this.entries.getKeysCount(prefixRange(prefix)) : 0;
  }

  async commit(guards: Guard[], operations: Operation[]): Promise<number | undefined> {
    // Commits that arrive together share a write to disk; as a child transaction, each can still fail alone.
    const committed = await this.root.childTransaction(() => {
      if (!guards.every((guard) => this.holds(guard))) return undefined;
      const revision = this.history.revision + 1;
      const changes = operations.flatMap((operation) => this.apply(operation, revision));
      if (changes.length === 0) return revision - 1;
      this.history.append({ revision, changes });
      return revision;
    });
    this.history.notify();
    return committed;
  }

  close(): Promise<void> {
    return this.root.close();
  }

  private holds(guard: Guard): boolean {
    if ('emptyPrefix' in guard) return this.list(guard.emptyPrefix, undefined, 1).length === 0;
    const revision = this.get(guard.key)?.revision ?? 0;
    return 'exists' in guard ? revision > 0 : revision === guard.revision;
  }

  private apply(operation: Operation, revision: number): Commit['changes'] {
    if ('put' in operation) {
      const stored = Buffer.concat([Buffer.alloc(REVISION_BYTES), operation.value]);
      stored.writeBigUInt64BE(BigInt(revision));
      this.entries.putSync(Buffer.from(operation.put), stored);
      return [{ key: operation.put, value: operation.value }];
    }
    const keys =
      'delete' in operation
        ? [operation.delete]
        : Array.from(this.entries.getKeys(prefixRange(operation.deletePrefix)), (key) => key.toString());
    return keys.filter((key) => this.entries.removeSync(Buffer.from(key))).map((key) => ({ key }));
  }
}
