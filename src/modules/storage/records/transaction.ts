import type { Guard, KeyValueDriver, Operation } from '../key-value/key-value-driver.js';
import type { Serializer } from '../serializer.js';

/** Collects writes, and guards on what was read to decide on them. Reads do not see the transaction's own writes. */
export class Transaction {
  private readonly guards = new Map<string, Guard>();
  private readonly operations = new Map<string, Operation>();

  constructor(
    private readonly driver: KeyValueDriver,
    private readonly serializer: Serializer,
  ) {}

  /** The transaction commits only if the key is still unchanged. */
  async get<T>(key: string): Promise<T | undefined> {
    const [entry] = await this.driver.get(key);
    if (!this.guards.has(key)) this.guards.set(key, { key, revision: entry?.revision ?? 0 });
    return entry && (this.serializer.deserialize(entry.value) as T);
  }

  /** Reads without a guard. That suits a record that never changes without another one that is guarded. */
  async peek<T>(key: string): Promise<T | undefined> {
    const [entry] = await this.driver.get(key);
    return entry && (this.serializer.deserialize(entry.value) as T);
  }

  /** If the key exists, the transaction commits only while it does. Its value may change. */
  async need<T>(key: string): Promise<T | undefined> {
    const record = await this.peek<T>(key);
    if (record !== undefined) this.guards.set(`exists:${key}`, { key, exists: true });
    return record;
  }

  /** Returns the first keys below a prefix. If there are none, the transaction commits only while there are none. */
  async keysBelow(prefix: string, limit: number): Promise<string[]> {
    const { entries } = await this.driver.list(prefix, { limit });
    if (entries.length === 0) this.guards.set(prefix, { emptyPrefix: prefix });
    return entries.map(({ key }) => key);
  }

  /** Counts the keys below a prefix, without a guard. */
  count(prefix: string): Promise<number> {
    return this.driver.count(prefix);
  }

  put(key: string, record: unknown): void {
    this.operations.set(key, { put: key, value: this.serializer.serialize(record) });
  }

  delete(key: string): void {
    this.operations.set(key, { delete: key });
  }

  deleteBelow(prefix: string): void {
    this.operations.set(prefix, { deletePrefix: prefix });
  }

  /** Gives the new revision, 0 if there was nothing to write, or undefined if a guard failed. */
  async commit(): Promise<number | undefined> {
    if (this.operations.size === 0) return 0;
    return this.driver.commit([...this.guards.values()], [...this.operations.values()]);
  }

  /** Tells whether a key that `get` read has changed since, so that the reads may not fit together. */
  async isStale(): Promise<boolean> {
    const read = [...this.guards.values()].filter((guard) => 'revision' in guard);
    if (read.length === 0) return false;
    const entries = await this.driver.get(...read.map(({ key }) => key));
    return read.some(({ revision }, index) => (entries[index]?.revision ?? 0) !== revision);
  }
}
