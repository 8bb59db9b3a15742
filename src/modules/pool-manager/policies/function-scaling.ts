export interface Limits {
  minInstances: number;
  maxInstances: number;
  requestsPerInstance: number;
  idleMs: number;
}

export interface Demand {
  /** Lookups that wait for a first instance. */
  lookups: number;
  queued: number;
  inFlight: number;
  /** The most calls at once within the scale-down delay. */
  recentPeak: number;
  idleMs: number;
}

/** How many instances a version should have. Only waiting calls add some, and only a lasting lull takes some away. */
export function targetInstances(previous: number, limits: Limits, demand: Demand): number {
  const instancesFor = (calls: number): number => Math.ceil(calls / limits.requestsPerInstance);
  const needed = demand.queued > 0 ? instancesFor(demand.queued + demand.inFlight) : Math.min(demand.lookups, 1);
  const justified = demand.idleMs >= limits.idleMs ? 0 : Math.max(1, instancesFor(demand.recentPeak));
  return Math.min(Math.max(needed, Math.min(previous, justified), limits.minInstances), limits.maxInstances);
}

export interface Member {
  loading: boolean;
  /** Made from an older environment, or with older secrets. */
  outdated: boolean;
  inFlight: number;
}

export interface Steps<T> {
  start: number;
  drain: T[];
}

/**
 * The next steps toward the target. Outdated instances are replaced one at a time, and each goes only when its
 * replacement serves. Code that is not `proven` to load gets one instance at a time, so that it cannot drain a pool.
 */
export function planSteps<T extends Member>(target: number, members: readonly T[], proven: boolean): Steps<T> {
  const serving = members.filter((member) => !member.loading);
  const loading = members.length - serving.length;
  const drain = serving
    .toSorted((a, b) => Number(b.outdated) - Number(a.outdated) || a.inFlight - b.inFlight)
    .slice(0, Math.max(0, serving.length - target));
  const rolling = loading === 0 && serving.some((member) => member.outdated && !drain.includes(member));
  const lacking = Math.max(target - members.length, rolling ? 1 : 0);
  return { start: proven ? lacking : Math.min(lacking, loading > 0 ? 0 : 1), drain };
}
