import type { Cycle, CycleCall } from './cycle.js';
import type { Assignment, ProxiedCall } from './proxied-call.js';

/** A call waits this long if the router can see that every slot is held by a call that waits for another. */
const EVIDENT_MS = 2000;
/** Otherwise it waits this long, since some calls may pass other routers, or no further instance may find room. */
const SUSPECTED_MS = 20_000;

/** Returns the calls that wait for a slot which, it seems, only their own answer would free. */
export function deadlocked(cycle: Cycle, outgoing: readonly CycleCall[], now: number): ProxiedCall[] {
  const stalledFor = ({ arrivedAt }: ProxiedCall): number => now - Math.max(arrivedAt, cycle.progressAt);
  const stalled = [...cycle.open.keys()].filter((call) => stalledFor(call) >= EVIDENT_MS);
  const assignments = new Map(
    stalled.flatMap(({ assignment }) => (assignment ? [[assignment.service, assignment]] : [])),
  );
  return [...assignments.values()].flatMap((assignment) => {
    const { queue, listed } = assignment.service;
    // Calls that wait for a first instance wait for no other call.
    if (listed.length === 0) return [];
    const limit = isBlocked(assignment, cycle, outgoing) ? EVIDENT_MS : SUSPECTED_MS;
    return queue.all.filter((call) => cycle.open.has(call) && stalledFor(call) >= limit);
  });
}

function isBlocked({ version, service }: Assignment, cycle: Cycle, outgoing: readonly CycleCall[]): boolean {
  if (service.listed.length < version.maxInstances) return false;
  const queued = new Set(service.queue.all);
  const depths = new Set(outgoing.map(({ depth }) => depth));
  // A call that has started, and has led to no deeper one, is at work and will free its slot.
  const isAtWork = ({ call, depth }: CycleCall): boolean =>
    !queued.has(call) && depth !== undefined && !depths.has(depth + 1) && !depths.has(undefined);
  if ([...cycle.open.values()].some(isAtWork)) return false;
  return service.listed.every(
    ({ endpoint, inFlight }) =>
      inFlight >= version.requestsPerInstance &&
      outgoing.filter(({ caller }) => caller.instance === endpoint.id).length >= inFlight,
  );
}
