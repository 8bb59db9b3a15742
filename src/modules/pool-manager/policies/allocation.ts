import { Tally } from '../../platform/tally.js';

/** Where room is short, functions take turns of this length. A need that no call waits for is passed over no longer. */
export const TURN_MS = 5000;

/** Stands for one more instance that a version needs. */
export interface Need {
  /** Calls wait for it. Otherwise it is for `minInstances` or a roll. */
  urgent: boolean;
  /** The version has this many instances, or gets them before this one. */
  held: number;
  since: number;
  namespace: string;
  /** The namespace has this many instances that load or serve. */
  namespaceHeld: number;
}

export interface RankedNeed extends Need {
  /** The namespace has this many instances, or gets them before this one. */
  share: number;
  /** The need may take room from a namespace that has more. */
  pressing: boolean;
}

/** Waiting calls come first, and among them the function that has least, so that a busy one starves no other. */
export function byPriority<T extends Pick<Need, 'urgent' | 'held' | 'since'>>(a: T, b: T): number {
  return Number(b.urgent) - Number(a.urgent) || a.held - b.held || a.since - b.since;
}

/**
 * Orders needs so that the namespace that has least goes first, and within each namespace by priority. Of the needs
 * that no call waits for, each namespace's first counts like a call once it has waited for a turn.
 */
export function inFairOrder<T extends Need>(needs: readonly T[], now: number): (T & RankedNeed)[] {
  const [ahead, deferred] = [new Tally(), new Tally()];
  return needs
    .toSorted(byPriority)
    .map((need) => {
      const { urgent, namespace, namespaceHeld, since } = need;
      const pressing = urgent || (deferred.add(namespace, 1) === 1 && now - since >= TURN_MS);
      return { ...need, pressing, share: namespaceHeld + ahead.add(namespace, 1) - 1 };
    })
    .sort((a, b) => Number(b.pressing) - Number(a.pressing) || a.share - b.share);
}

export interface PoolRequest {
  size: number;
  /** There are at most `size` needs. */
  needs: readonly Need[];
}

export interface Allocation {
  /** The sizes are in the order of the requests. */
  sizes: number[];
  /** These needs got no room. The most pressing comes first. */
  unmet: RankedNeed[];
}

/** Shares the room for generic instances: first among needs, then evenly among the pools, earlier ones first. */
export function allocate(room: number, requests: readonly PoolRequest[], now: number): Allocation {
  const pools = requests.map((request) => ({ request, size: 0 }));
  const needs = inFairOrder(
    pools.flatMap((pool) => pool.request.needs.map((need) => ({ ...need, pool }))),
    now,
  );
  const met = needs.splice(0, Math.max(0, Math.min(room, needs.length)));
  for (const { pool } of met) pool.size++;

  let left = room - met.length;
  while (left > 0) {
    const short = pools.filter(({ request, size }) => size < request.size).slice(0, Math.min(left, pools.length));
    if (short.length === 0) break;
    for (const pool of short) pool.size++;
    left -= short.length;
  }
  return { sizes: pools.map(({ size }) => size), unmet: needs };
}
