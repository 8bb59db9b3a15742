/** About as long as a new instance takes to get ready on a cluster. */
export const CLAIM_WINDOW_MS = 2000;

export interface PoolDemand {
  /** Claims within `CLAIM_WINDOW_MS`. */
  recentClaims: number;
  ready: number;
  /** Claims that found the pool empty. */
  waiting: number;
}

/** Enough to bridge the time that a refill takes at the present rate, and half as much again if the pool ran dry. */
export function poolDemand({ recentClaims, ready, waiting }: PoolDemand): number {
  return waiting + (ready === 0 ? Math.floor(recentClaims * 1.5) : recentClaims);
}

/** A pool with a `max` of 0 keeps nothing ready, but still starts an instance for a claim that waits. */
export function poolSize(limits: { min: number; max: number }, recentDemand: number, waiting: number): number {
  return Math.max(Math.min(Math.max(recentDemand, waiting, limits.min), limits.max), Math.min(waiting, 1));
}
