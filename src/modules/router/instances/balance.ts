export interface Loaded {
  inFlight: number;
  ceiling: number;
}

/** The least busy instance that has room. Ties go to the first, which leaves spare instances idle so they can go. */
export function leastBusy<I extends Loaded>(instances: readonly I[], limit: number): I | undefined {
  let best: I | undefined;
  let least = limit;
  for (const instance of instances) {
    if (instance.inFlight >= least || instance.inFlight >= instance.ceiling) continue;
    best = instance;
    least = instance.inFlight;
  }
  return best;
}
