import type { InstanceInfo } from '../../../api/protocol/observations.js';
import type { BackendInstance } from '../backends/backend.js';
import type { FunctionVersion } from './function-version.js';

/** A `spare` instance, idle ones included, is healthy and current: it is taken back if calls come before it ends. */
export type DrainReason =
  'spare' | 'replaced' | 'evicted' | 'stuck' | 'unreachable' | 'failed' | 'shutdown' | 'timed-out' | 'trial';

export interface Drain {
  reason: DrainReason;
  /** The routers' acknowledgement of this number says that they start no more calls on it. */
  seq: number;
  since: number;
  acknowledgedAt?: number;
  /** When it was told to wrap up. */
  hurried?: { first: number; last: number };
}

/** An instance from its claim on. */
export interface Instance extends Omit<BackendInstance, 'assignment'> {
  version: FunctionVersion;
  state: InstanceInfo['state'];
  /** When it began to load, or to serve. */
  since: number;
  stamp: string | undefined;
  native: boolean;
  /** Its environment or secrets have changed since it was made. */
  outdated: boolean;
  /** Kept from the routers while it is checked. One that is `silent` has not answered at once. */
  suspect: false | 'asked' | 'silent';
  drain?: Drain | undefined;
  /** The backend has been told to end it. */
  ending: boolean;
}
