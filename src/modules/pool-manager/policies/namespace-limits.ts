import { byPriority, type Need } from './allocation.js';

/** A call that has begun is never cut, so only room that a namespace leaves free is sure to be there for the others. */
const LARGEST_SHARE = 7 / 8;

/** Returns the most instances that one namespace may have while others have functions too. */
export const sharedCeiling = (capacity: number): number =>
  Math.max(1, Math.min(capacity - 1, Math.ceil(capacity * LARGEST_SHARE)));

export interface Wish extends Pick<Need, 'urgent' | 'held' | 'since'> {
  count: number;
}

/** Lists a claim's needs, one for each of its first `count` instances. */
export const needsOf = <T extends Wish>(claim: T, count = claim.count): T[] =>
  Array.from({ length: count }, (_, index) => ({ ...claim, held: claim.held + index }));

/**
 * Divides the needs of one namespace's claims into those that fit its room, and the next `most` of those that do not.
 * Both lists begin with the most pressing.
 */
export function admit<T extends Wish>(
  claims: readonly T[],
  room: number,
  most: number,
): { admitted: T[]; withheld: T[] } {
  const needs = claims.flatMap((claim) => needsOf(claim, Math.min(claim.count, room + most))).sort(byPriority);
  return { admitted: needs.slice(0, room), withheld: needs.slice(room, room + most) };
}
