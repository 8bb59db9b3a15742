import type { BackendInstance } from '../backends/backend.js';
import type { Wish } from '../policies/namespace-limits.js';

/** Asks a pool for instances, on behalf of a version or a trial. */
export interface Claim extends Omit<Wish, 'since'> {
  namespace: string;
  /** No call waits in a queue, but calls are refused or slowed for want of the instance. */
  forLoad?: boolean;
  /** The instance is for a roll, a secret's trial or a deploy's verification, so it may take the extra place. */
  forChange?: boolean;
  take(instance: BackendInstance): void;
}

export interface WaitingClaim extends Claim {
  key: string;
  since: number;
}

/** A pool serves every namespace, and asks this what each has and may have. */
export interface Admission {
  /** Returns how many of its instances a claim may take now. */
  admitted(claim: WaitingClaim): number;
  /** Returns how many instances of the namespace load or serve. */
  heldBy(namespace: string): number;
}
