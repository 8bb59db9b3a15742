/** Room is made by looking at this many of a partition's oldest entries, and dropping the least useful quarter. */
const SAMPLE = 512;
/** A cache's owner sweeps it this often. */
export const SWEEP_MS = 60_000;

export interface CachePolicy<V> {
  /** All partitions together hold at most this much, in the unit of `sizeOf`. */
  capacity: number;
  sizeOf(key: string): number;
  /** An entry that is worth less is dropped sooner, and one that is worth nothing at the next sweep. */
  worthOf(value: V): number;
}

interface Tenant<V> {
  size: number;
  partitions: Set<Partition<V>>;
}

const largest = <T extends { size: number }>(all: Iterable<T>): T | undefined =>
  [...all].reduce<T | undefined>((most, one) => (most && most.size >= one.size ? most : one), undefined);

/**
 * Bounds what callers can make a router remember. When it is full, the largest partition of the largest namespace gives
 * way, so a flood of new keys displaces only what is its own or has more than a fair share.
 */
export class FairCache<V> {
  size = 0;
  private readonly tenants = new Map<string, Tenant<V>>();

  constructor(readonly policy: CachePolicy<V>) {}

  partition(namespace: string): Partition<V> {
    return new Partition(this, namespace);
  }

  sweep(): void {
    for (const { partitions } of this.tenants.values()) for (const partition of partitions) partition.sweep();
  }

  /** A partition reports each change of its size here. */
  resized(partition: Partition<V>, change: number): void {
    const tenant = this.tenants.get(partition.namespace) ?? { size: 0, partitions: new Set() };
    this.size += change;
    tenant.size += change;
    if (partition.size > 0) tenant.partitions.add(partition);
    else tenant.partitions.delete(partition);
    if (tenant.size > 0) this.tenants.set(partition.namespace, tenant);
    else this.tenants.delete(partition.namespace);
  }

  makeRoom(needed: number): void {
    while (this.size > 0 && this.size + needed > this.policy.capacity)
      largest(largest(this.tenants.values())?.partitions ?? [])?.evict();
  }
}

export class Partition<V> {
  size = 0;
  private readonly values = new Map<string, V>();
  private closed = false;

  constructor(
    private readonly cache: FairCache<V>,
    readonly namespace: string,
  ) {}

  get(key: string): V | undefined {
    return this.values.get(key);
  }

  entries(): Iterable<[string, V]> {
    return this.values;
  }

  set(key: string, value: V): void {
    if (this.closed) return;
    this.delete(key);
    const size = this.cache.policy.sizeOf(key);
    this.cache.makeRoom(size);
    // A key that was cut from a header would otherwise keep all of that header in memory.
    this.values.set(Buffer.from(key).toString(), value);
    this.resize(size);
  }

  evict(): void {
    const oldest: { key: string; value: V; worth: number }[] = [];
    for (const [key, value] of this.values)
      if (oldest.push({ key, value, worth: this.cache.policy.worthOf(value) }) === SAMPLE) break;
    const dropped = oldest.toSorted((a, b) => a.worth - b.worth).slice(0, Math.ceil(oldest.length / 4));
    for (const { key } of dropped) this.delete(key);
    // The others go to the back, so that the next round looks further.
    for (const { key, value } of oldest) if (this.values.delete(key)) this.values.set(key, value);
  }

  sweep(): void {
    for (const [key, value] of this.values) if (this.cache.policy.worthOf(value) === 0) this.delete(key);
  }

  /** Frees the partition for good. A call that is still under way may yet try to add to it. */
  close(): void {
    this.closed = true;
    this.values.clear();
    this.resize(-this.size);
  }

  private delete(key: string): void {
    if (this.values.delete(key)) this.resize(-this.cache.policy.sizeOf(key));
  }

  private resize(change: number): void {
    this.size += change;
    this.cache.resized(this, change);
  }
}
