import type { Identity } from '../clearance.js';
import { FairCache, type Partition } from '../fair-cache.js';

export const MAX_GUESSES = 100;
const PERIOD_MS = 60_000;
const MAX_ADDRESSES = 10_000;
const MAX_HOMES = 32;

interface Guesses {
  since: number;
  /** Each wrong key is kept as the first 24 bits of its salted digest, which a caller cannot know. */
  tried: number[];
}

const remainingMs = ({ since }: Guesses): number => since + PERIOD_MS - performance.now();

export const guessCache = (): FairCache<Guesses> =>
  new FairCache({
    capacity: MAX_ADDRESSES,
    sizeOf: () => 1,
    worthOf: (guesses) => (remainingMs(guesses) > 0 ? guesses.tried.length : 0),
  });

/**
 * Limits how many different wrong keys one address may try on a route. A client that repeats a revoked key is not
 * guessing, and a key that has been used from an address goes on working there, so that a guesser locks no neighbor out.
 */
export class GuessLimit {
  private readonly homes = new WeakMap<Identity, Set<string>>();

  constructor(readonly addresses: Partition<Guesses>) {}

  /** Records an attempt. It returns 0, or how long the address must wait before it learns whether a key is right. */
  attempt(address: string, digest: string, identity: Identity | undefined): number {
    if (identity && this.homes.get(identity)?.has(address)) return 0;
    let guesses = this.addresses.get(address);
    if (guesses && remainingMs(guesses) <= 0) guesses = undefined;
    if (guesses && guesses.tried.length >= MAX_GUESSES) return Math.max(1, remainingMs(guesses));

    if (identity) this.remember(identity, address);
    else {
      if (!guesses) this.addresses.set(address, (guesses = { since: performance.now(), tried: [] }));
      const mark = Buffer.from(digest, 'base64').readUIntBE(0, 3);
      if (!guesses.tried.includes(mark)) guesses.tried.push(mark);
    }
    return 0;
  }

  private remember(identity: Identity, address: string): void {
    const homes = this.homes.get(identity) ?? new Set();
    this.homes.set(identity, homes.add(Buffer.from(address).toString()));
    const [oldest = ''] = homes;
    if (homes.size > MAX_HOMES) homes.delete(oldest);
  }
}
