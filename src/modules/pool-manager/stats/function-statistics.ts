import { Injectable } from '@nestjs/common';
import { Durations } from '../../../api/protocol/durations.js';
import type { CallCounts, FunctionStats } from '../../../api/protocol/observations.js';
import type { VersionLoad } from '../../../api/protocol/pool.js';
import { Catalog } from '../catalog/catalog.js';
import { RouterHub } from '../routers/router-hub.js';

const INTERVAL_MS = 5000;
const HISTORY_MS = 15 * 60_000;
/** Totals are kept for the versions of a function that were called last. */
const MAX_VERSIONS = 20;

const NO_CALLS: CallCounts = { calls: 0, errors: 0, refused: 0 };

interface Interval extends CallCounts {
  start: number;
  coldStarts: number;
  durations: Durations;
}

export interface Totals {
  coldStarts: number;
  loadFailures: number;
  versions: Map<string, CallCounts>;
}

/** Moves an entry to the end of a map, which so stays in the order of last use. */
function refresh<V>(map: Map<string, V>, key: string, initial: V): V {
  const value = map.get(key) ?? initial;
  map.delete(key);
  map.set(key, value);
  return value;
}

/** Counts by function, from all routers: totals, and the recent past. */
@Injectable()
export class FunctionStatistics {
  readonly totals = new Map<string, Totals>();
  private readonly history = new Map<string, Interval[]>();

  constructor(
    catalog: Catalog,
    private readonly hub: RouterHub,
  ) {
    catalog.on('function', (name, listed) => {
      if (listed) return;
      this.totals.delete(name);
      this.history.delete(name);
    });
  }

  record({ name, uid, calls, errors, refused = 0, durations = [] }: VersionLoad): void {
    if (calls === 0) return;
    const { versions } = this.totalsOf(name);
    const interval = this.currentInterval(name);
    for (const counts of [refresh(versions, uid, { ...NO_CALLS }), interval]) {
      counts.calls += calls;
      counts.errors += errors;
      counts.refused += refused;
    }
    interval.durations.merge(durations);
    const [oldest] = versions.keys();
    if (versions.size > MAX_VERSIONS && oldest !== undefined) versions.delete(oldest);
  }

  coldStart(name: string): void {
    this.totalsOf(name).coldStarts++;
    this.currentInterval(name).coldStarts++;
  }

  loadFailure(name: string): void {
    this.totalsOf(name).loadFailures++;
  }

  of(name: string): FunctionStats {
    const recent = (this.history.get(name) ?? []).filter(({ start }) => Date.now() - start < HISTORY_MS);
    return {
      epoch: this.hub.epoch,
      versions: [...(this.totals.get(name)?.versions ?? [])].map(([uid, counts]) => ({ uid, ...counts })),
      intervalSeconds: INTERVAL_MS / 1000,
      series: recent.map(({ start, durations, ...counts }) => ({
        time: new Date(start).toISOString(),
        ...counts,
        p50Ms: durations.percentile(0.5),
        p95Ms: durations.percentile(0.95),
      })),
    };
  }

  /** Drops the history of functions that have fallen quiet. It looks at no other. */
  prune(): void {
    for (const [name, intervals] of this.history) {
      if (Date.now() - (intervals.at(-1)?.start ?? 0) < HISTORY_MS) return;
      this.history.delete(name);
    }
  }

  private totalsOf(name: string): Totals {
    let totals = this.totals.get(name);
    if (!totals) this.totals.set(name, (totals = { coldStarts: 0, loadFailures: 0, versions: new Map() }));
    return totals;
  }

  private currentInterval(name: string): Interval {
    const intervals = refresh(this.history, name, []);
    const start = Date.now() - (Date.now() % INTERVAL_MS);
    let interval = intervals.at(-1);
    if (!interval || interval.start < start) {
      interval = { ...NO_CALLS, start, coldStarts: 0, durations: new Durations() };
      if (intervals.push(interval) > HISTORY_MS / INTERVAL_MS) intervals.shift();
    }
    return interval;
  }
}
