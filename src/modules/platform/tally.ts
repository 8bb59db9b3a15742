/** Keeps a count for each key, such as a namespace. A key whose count is 0 takes no memory. */
export class Tally<K = string> {
  private readonly counts = new Map<K, number>();

  static of<K>(keys: Iterable<K>): Tally<K> {
    const tally = new Tally<K>();
    for (const key of keys) tally.add(key, 1);
    return tally;
  }

  get(key: K): number {
    return this.counts.get(key) ?? 0;
  }

  /** Returns the new count. */
  add(key: K, amount: number): number {
    const count = this.get(key) + amount;
    if (count === 0) this.counts.delete(key);
    else this.counts.set(key, count);
    return count;
  }

  hasOtherThan(key: K): boolean {
    return this.counts.size > (this.counts.has(key) ? 1 : 0);
  }
}
