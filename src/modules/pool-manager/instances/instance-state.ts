import type { Endpoint } from '../../../api/protocol/pool.js';

/** A trial's instance carries this in place of the hash of its secrets, and never serves. */
export const TRIAL = 'trial';

export type Phase = 'loading' | 'serving' | 'draining';

/** Routers are kept from an instance while its health is checked. A `silent` one has not answered at once. */
type Suspicion = false | 'asked' | 'silent';

type Runtime = Pick<Endpoint, 'native' | 'credential'>;

/** Tracks a claimed instance through its phases. Only a spare one ever goes back, from draining to serving. */
export class InstanceState {
  state: Phase;
  /** The instance began to load, or to serve, at this time. */
  since = performance.now();
  native: boolean;
  credential: string | undefined;
  /** The instance's host stopped vouching for it at this time. */
  unreadySince: number | undefined;
  private suspicion: Suspicion = false;

  /** An `adopted` instance has loaded its code under an earlier pool manager. */
  constructor(
    readonly secretsHash: string | undefined,
    adopted?: Runtime,
  ) {
    // A trial counts as draining from the start, so that the autoscaler never relies on it.
    this.state = secretsHash === TRIAL ? 'draining' : adopted ? 'serving' : 'loading';
    this.native = adopted?.native ?? false;
    this.credential = adopted?.credential;
  }

  get suspect(): Suspicion {
    return this.unreadySince === undefined ? this.suspicion : 'silent';
  }

  loaded({ native, credential }: Runtime): void {
    this.native = native;
    this.credential = credential;
    if (this.state !== 'loading') return;
    this.state = 'serving';
    this.since = performance.now();
  }

  beginDrain(): void {
    this.state = 'draining';
  }

  resume(): void {
    this.state = 'serving';
  }

  markSuspect(suspicion: Suspicion): void {
    this.suspicion = suspicion;
  }

  markReady(ready: boolean): void {
    this.unreadySince = ready ? undefined : performance.now();
  }
}
