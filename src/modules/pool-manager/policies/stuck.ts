export interface Workload {
  /** Calls that the runtime is working on. */
  running: number;
  /** Calls that routers still wait for. */
  awaited: number;
  /** Calls that have timed out on this instance so far. */
  timeouts: number;
  requestsPerInstance: number;
}

/** Whether calls that timed out, but could not be stopped, have taken half of an instance's places. */
export function isClogged({ running, awaited, timeouts, requestsPerInstance }: Workload): boolean {
  return 2 * Math.min(running - awaited, timeouts) >= requestsPerInstance;
}
