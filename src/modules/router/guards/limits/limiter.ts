import type { RelayedMessage } from '../../../../api/protocol/rate-limits.js';
import type { RateLimit } from '../../../../api/resources/http-trigger.js';
import type { Route } from '../../routes/route.js';
import { RouteState } from '../route-state.js';
import { CountExchange } from './count-exchange.js';
import { Limit, windowCache } from './limit.js';

/** All routers together let at most this part of a limit through before the others have heard of it. */
const UNCONFIRMED_PART = 0.1;
/** Past either bound a call is decided as if the pool manager were away. */
const MAX_WAITING = 10_000;
const MAX_WAIT_MS = 5000;

interface Waiter {
  limit: Limit;
  key: string;
  since: number;
  resolve: (waitMs: number) => void;
}

/**
 * Decides calls by the rate limits. Each router holds every window and decides from its own memory. A call waits only
 * in a burst that uses up this router's part of a limit faster than the pool manager confirms it.
 */
export class Limiter {
  readonly windows = windowCache();
  readonly exchange: CountExchange;
  private readonly limits = new RouteState<Limit>(({ windows }) => windows.close());
  private waiting: Waiter[] = [];

  constructor(send: (message: RelayedMessage) => boolean) {
    this.exchange = new CountExchange({
      send,
      limit: (name) => this.limits.get(name),
      limitNames: () => this.limits.keys(),
      progressed: () => this.resume(),
    });
  }

  /** An edited route keeps its counts, unless it now counts by something else. */
  hold(route: Route, { requests, perSeconds, by }: RateLimit): Limit {
    const name = `${route.key} ${by}`;
    const limit = this.limits.hold(route, name, () => {
      this.exchange.want(name);
      return new Limit(name, this.windows.partition(route.trigger.metadata.namespace));
    });
    Object.assign(limit.rate, { requests, periodMs: perSeconds * 1000 });
    return limit;
  }

  release(route: Route): void {
    this.limits.release(route);
  }

  /** Counts a call and returns 0, or returns how many milliseconds its caller must wait. */
  take(limit: Limit, key: string): number | Promise<number> {
    return this.decide(limit, key, this.waiting.length < MAX_WAITING) ?? this.wait(limit, key);
  }

  /** Returns undefined if the other routers must hear of this one's calls first. */
  private decide(limit: Limit, key: string, mayWait: boolean): number | undefined {
    const now = performance.now();
    const window = limit.windowOf(key);
    const left = limit.rate.requests - window.used(now);
    window.refused = left <= 0;
    if (window.refused) return Math.max(1, window.waitMs(now));

    const { exchange } = this;
    const { routers } = exchange;
    if (!exchange.sharing) {
      // A router that cannot hear the others takes each of them to get as many calls as itself.
      window.add(now, routers);
      return 0;
    }
    const part = Math.max(1, Math.floor((limit.rate.requests * UNCONFIRMED_PART) / routers));
    if (window.unconfirmed >= part && mayWait) {
      exchange.hurry();
      return undefined;
    }
    window.add(now, window.unconfirmed < part ? 1 : routers);
    exchange.record(limit, key, window);
    if (left <= part * routers) exchange.hurry();
    return 0;
  }

  private wait(limit: Limit, key: string): Promise<number> {
    return new Promise((resolve) => this.waiting.push({ limit, key, since: performance.now(), resolve }));
  }

  private resume(): void {
    const now = performance.now();
    const { waiting } = this;
    this.waiting = [];
    for (const waiter of waiting) {
      const waitMs = this.decide(waiter.limit, waiter.key, now - waiter.since < MAX_WAIT_MS);
      if (waitMs === undefined) this.waiting.push(waiter);
      else waiter.resolve(waitMs);
    }
  }
}
