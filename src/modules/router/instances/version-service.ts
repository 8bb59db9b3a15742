import type { PlatformError } from '../../../api/errors.js';
import { Durations } from '../../../api/protocol/durations.js';
import type { Endpoint, LookupResult, VersionLoad, VersionRef } from '../../../api/protocol/pool.js';
import type { Version } from '../routes/version-cache.js';
import { leastBusy } from './balance.js';
import { CallQueue } from './call-queue.js';
import { Instance } from './instance.js';

/** A call, as far as waiting for an instance goes. */
export interface Waiter {
  readonly order: number;
  readonly arrivedAt: number;
  /** It has a place on the instance, which it must `release`. */
  start(instance: Instance): void;
  /** It is in the queue. */
  wait(): void;
  /** It waits for this search for an instance. */
  follow(lookup: Promise<LookupResult | undefined>): void;
  /** It has been taken from the queue, and no instance will come. */
  turnAway(cause: PlatformError): void;
}

export interface ServiceHost<W extends Waiter> {
  /** There is something to tell the pool manager. */
  changed(service: VersionService<W>, urgent: boolean): void;
  /** Calls wait and no instance can take them. Settles when it makes sense to ask again. */
  lookUp(service: VersionService<W>): Promise<LookupResult | undefined>;
}

/** The instances of one version, and the calls that wait for them. */
export class VersionService<W extends Waiter = Waiter> {
  readonly queue = new CallQueue<W>();
  /** Of the instance set in force. */
  stamp = { epoch: '', seq: -1 };
  private instances: Instance[] = [];
  /** No longer listed, but still finishing calls. */
  private readonly leaving = new Set<Instance>();
  private lookup: Promise<LookupResult | undefined> | undefined;
  private limit = 1;
  private inFlight = 0;
  private pumping = false;
  private reportedQueue = 0;
  private peak = 0;
  private calls = 0;
  private errors = 0;
  private refused = 0;
  private durations = new Durations();

  constructor(
    readonly ref: VersionRef,
    private readonly host: ServiceHost<W>,
  ) {}

  get running(): number {
    return this.inFlight;
  }

  get busy(): boolean {
    return this.inFlight + this.queue.size > 0;
  }

  get unused(): boolean {
    return !this.busy && this.instances.length === 0 && !this.lookup;
  }

  get starved(): boolean {
    return this.queue.size > 0 && !this.reachable;
  }

  get shunned(): string[] {
    return this.instances.filter(({ shunned }) => shunned).map(({ endpoint }) => endpoint.id);
  }

  private get reachable(): boolean {
    return this.instances.some(({ shunned }) => !shunned);
  }

  /** Starts or queues a call. False if the queue is full, which it never is for a call that comes `again`. */
  admit(call: W, { requestsPerInstance, maxQueued }: Version, again = false): boolean {
    this.limit = requestsPerInstance;
    // A call that is turned away counts too: with no queue, nothing else would ask for more instances.
    this.peak = Math.max(this.peak, this.inFlight + this.queue.size + (again ? 0 : 1));
    const free = this.queue.size === 0 ? leastBusy(this.instances, this.limit) : undefined;
    if (free) {
      this.host.changed(this, false);
      this.hand(call, free);
      return true;
    }
    // The calls that the first instance will take are not waiting their turn.
    const first = this.reachable ? 0 : this.limit;
    this.host.changed(this, this.queue.size >= Math.max(first, this.reportedQueue));
    if (!again && this.queue.size >= maxQueued + first) return false;
    this.queue.add(call);
    call.wait();
    if (this.lookup && first > 0) call.follow(this.lookup);
    this.pump();
    return true;
  }

  release(instance: Instance): void {
    this.inFlight--;
    if (--instance.inFlight === 0 && this.leaving.delete(instance)) {
      instance.close();
      this.host.changed(this, true);
    } else if (this.queue.size > 0) instance.shareIfDue(this.limit);
    if (this.queue.size > 0) this.pump();
  }

  count(ms: number, outcome: 'answered' | 'failed' | 'refused'): void {
    this.calls++;
    if (outcome === 'failed') this.errors++;
    if (outcome === 'refused') this.refused++;
    else this.durations.add(ms);
  }

  setInstances(endpoints: readonly Endpoint[]): void {
    const known = new Map([...this.instances, ...this.leaving].map((instance) => [instance.endpoint.id, instance]));
    this.instances = endpoints.map((endpoint) => {
      const instance = known.get(endpoint.id) ?? new Instance(endpoint, () => this.pump());
      if (this.leaving.has(instance)) instance.reinstate();
      known.delete(endpoint.id);
      return instance;
    });
    this.leaving.clear();
    for (const instance of known.values()) {
      if (instance.inFlight > 0) this.leaving.add(instance);
      else instance.close();
    }
    this.pump();
  }

  /** What has happened since the last time, if anything. */
  takeLoad(): VersionLoad | undefined {
    const { calls, errors, refused, durations } = this;
    const peak = Math.max(this.peak, this.inFlight + this.queue.size);
    if (peak + calls === 0) return undefined;
    const working = [...this.instances, ...this.leaving].filter((instance) => instance.inFlight > 0);
    const inFlight = Object.fromEntries(working.map((instance) => [instance.endpoint.id, instance.inFlight]));
    this.reportedQueue = this.queue.size;
    this.peak = this.inFlight + this.queue.size;
    this.calls = this.errors = this.refused = 0;
    this.durations = new Durations();
    const { name, uid } = this.ref;
    return {
      name,
      uid,
      queued: this.queue.size,
      inFlight,
      peak,
      calls,
      errors,
      refused,
      durations: durations.toList(),
      latency: [],
    };
  }

  private hand(call: W, instance: Instance): void {
    this.inFlight++;
    instance.inFlight++;
    call.start(instance);
  }

  private pump(): void {
    // A call that fails as it starts releases its place from within this loop.
    if (this.pumping) return;
    this.pumping = true;
    for (;;) {
      const free = leastBusy(this.instances, this.limit);
      const call = free && this.queue.shift();
      if (!call) break;
      this.hand(call, free);
    }
    this.pumping = false;
    if (this.lookup || !this.starved) return;
    const lookup = this.host.lookUp(this).finally(() => {
      this.lookup = undefined;
      this.host.changed(this, false);
      this.pump();
    });
    this.lookup = lookup;
    for (const call of this.queue.all) call.follow(lookup);
  }
}
