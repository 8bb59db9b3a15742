import { type IdKey, parseIdKey } from '../../../../../api/resources/identity.js';
import { Tally } from '../../../../platform/tally.js';

/** This leaves room for the live version, a canary or the one before, and one that is being verified. */
const MAX_PER_FUNCTION = 3;
const IDLE_MS = 24 * 3600 * 1000;

interface Entry {
  bytes: number;
  usedAt: number;
}

/**
 * Orders entries by their right to stay. Within a namespace, those that were used last come first. An entry goes before
 * another namespace's if its own namespace takes less space up to it, so a large one cannot push out a small one.
 */
export function inKeepingOrder<T extends Entry>(entries: readonly T[], namespaceOf: (entry: T) => string): T[] {
  const taken = new Tally();
  return entries
    .toSorted((a, b) => b.usedAt - a.usedAt)
    .map((entry) => ({ entry, upTo: taken.add(namespaceOf(entry), entry.bytes) }))
    .sort((a, b) => a.upTo - b.upTo)
    .map(({ entry }) => entry);
}

/** Returns the entries that the cache of unpacked code should drop. The others stay in their order, as far as they fit. */
export function evictions<T extends Entry & { functionKey: IdKey }>(
  entries: Iterable<T>,
  maxBytes: number,
  now: number,
): T[] {
  const counts = new Tally<IdKey>();
  let room = maxBytes;
  return inKeepingOrder([...entries], ({ functionKey }) => parseIdKey(functionKey).namespace).filter(
    ({ functionKey, bytes, usedAt }) => {
      if (bytes > room || counts.get(functionKey) === MAX_PER_FUNCTION || now - usedAt > IDLE_MS) return true;
      counts.add(functionKey, 1);
      room -= bytes;
      return false;
    },
  );
}
