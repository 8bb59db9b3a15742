import { Tally } from '../../platform/tally.js';

/** Counts the memory that all calls share for bodies that may have to be sent again. */
export class ReplayBudget {
  readonly perCall: number;
  /** Queued calls leave this much to those that run. */
  readonly reserved: number;
  private readonly used = new Tally();
  private free: number;

  constructor(
    private readonly total: number,
    private readonly tenants: { othersHaveFunctions(namespace: string): boolean },
  ) {
    this.free = total;
    this.perCall = total / 4;
    this.reserved = total / 2;
  }

  /** While other namespaces have functions, each leaves them enough for one call of the largest size. */
  freeFor(namespace: string): number {
    if (!this.tenants.othersHaveFunctions(namespace)) return this.free;
    return Math.min(this.free, this.total - this.perCall - this.used.get(namespace));
  }

  /** A negative charge gives the bytes back. */
  charge(namespace: string, bytes: number): void {
    this.free -= bytes;
    this.used.add(namespace, bytes);
  }
}
