import { FairCache, type Partition } from '../fair-cache.js';
import { type Rate, Window } from './window.js';

export const MAX_WINDOWS = 100_000;

export const windowCache = (capacity = MAX_WINDOWS): FairCache<Window> =>
  new FairCache({
    capacity,
    sizeOf: () => 1,
    worthOf: (window) => window.used(performance.now()) * (window.refused ? 2 : 1),
  });

/** Holds one route's rate limit, with a window for each address or subject that has called lately. */
export class Limit {
  readonly rate: Rate = { requests: 1, periodMs: 1 };

  constructor(
    /** All routers know the limit by this name. */
    readonly name: string,
    readonly windows: Partition<Window>,
  ) {}

  windowOf(key: string): Window {
    let window = this.windows.get(key);
    if (!window) this.windows.set(key, (window = new Window(this.rate)));
    return window;
  }
}
