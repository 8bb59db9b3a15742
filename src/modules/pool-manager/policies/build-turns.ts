import { Tally } from '../../platform/tally.js';

/** A job that has run for this long may hang, so it no longer keeps a namespace from starting its first. */
const SLOW_JOB_MS = 10_000;

export interface Turns {
  slots: number;
  running: readonly { namespace: string; since: number }[];
  /** Each namespace that has had a turn lately maps to its number. Later turns have higher ones. */
  lastTurn: ReadonlyMap<string, number>;
}

/**
 * Chooses the waiting job to start next: the first of the namespace that runs fewest, or else had its turn longest ago.
 * Beside slow jobs, namespaces that run none may use as many slots again.
 */
export function nextJob<T extends { namespace: string }>(
  waiting: readonly T[],
  { slots, running, lastTurn }: Turns,
  now: number,
): T | undefined {
  const counts = Tally.of(running.map(({ namespace }) => namespace));
  const turnOf = ({ namespace }: T): number => lastTurn.get(namespace) ?? -1;
  const [next] = waiting.toSorted((a, b) => counts.get(a.namespace) - counts.get(b.namespace) || turnOf(a) - turnOf(b));
  if (!next || running.length < slots) return next;
  const quick = running.filter(({ since }) => now - since < SLOW_JOB_MS).length;
  return counts.get(next.namespace) === 0 && quick < slots && running.length < 2 * slots ? next : undefined;
}
