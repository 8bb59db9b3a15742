import { Injectable } from '@nestjs/common';
import { Durations } from '../../../api/protocol/durations.js';
import type { CallCounts, FunctionStats } from '../../../api/protocol/observations.js';
import type { VersionLoad } from '../../../api/protocol/pool.js';
import { type IdKey, idKey, idOf, type ResourceId } from '../../../api/resources/identity.js';
import { Catalog } from '../catalog/catalog.js';
import { Versions } from '../instances/versions.js';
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

interface Totals {
  id: ResourceId;
  coldStarts: number;
  loadFailures: number;
  versions: Map<string, CallCounts>;
}

/** Moves an entry to the end of a map, which so stays in the order of last use. */
function refresh<K, V>(map: Map<K, V>, key: K, initial: V): V {
  const value = map.get(key) ?? initial;
  map.delete(key);
  map.set(key, value);
  return value;
}

/** Counts each function's calls over all routers, in total and for the recent past. */
@Injectable()
export class FunctionStatistics {
  private readonly totals = new Map<IdKey, Totals>();
  private readonly history = new Map<IdKey, Interval[]>();

  constructor(
    private readonly catalog: Catalog,
    private readonly versions: Versions,
    private readonly hub: RouterHub,
  ) {
    catalog.on('function', (id, listed) => {
      if (listed) return;
      this.totals.delete(idKey(id));
      this.history.delete(idKey(id));
    });
    versions.on('loadFailed', (id) => this.totalsOf(id).loadFailures++);
    versions.on('coldStart', (id) => {
      this.totalsOf(id).coldStarts++;
      this.currentInterval(id).coldStarts++;
    });
  }

  record(load: VersionLoad): void {
    const { uid, calls, errors, refused = 0, durations = [] } = load;
    // A late report must not bring back the entry of a deleted function, or count for a new one of its name.
    if (calls === 0 || (this.versions.find(load)?.deleted ?? !this.catalog.listed(load))) return;
    const { versions } = this.totalsOf(load);
    const interval = this.currentInterval(load);
    for (const counts of [refresh(versions, uid, { ...NO_CALLS }), interval]) {
      counts.calls += calls;
      counts.errors += errors;
      counts.refused += refused;
    }
    interval.durations.merge(durations);
    const [oldest] = versions.keys();
    if (versions.size > MAX_VERSIONS && oldest !== undefined) versions.delete(oldest);
  }

  allTotals(): Iterable<Readonly<Totals>> {
    return this.totals.values();
  }

  of(id: ResourceId): FunctionStats {
    const recent = (this.history.get(idKey(id)) ?? []).filter(({ start }) => Date.now() - start < HISTORY_MS);
    return {
      epoch: this.hub.epoch,
      versions: [...(this.totals.get(idKey(id))?.versions ?? [])].map(([uid, counts]) => ({ uid, ...counts })),
      intervalSeconds: INTERVAL_MS / 1000,
      series: recent.map(({ start, durations, ...counts }) => ({
        time: new Date(start).toISOString(),
        ...counts,
        p50Ms: durations.percentile(0.5),
        p95Ms: durations.percentile(0.95),
      })),
    };
  }

  /** Drops the history of functions that have fallen quiet. They come first in the map, so it stops at the next one. */
  prune(): void {
    for (const [key, intervals] of this.history) {
      if (Date.now() - (intervals.at(-1)?.start ?? 0) < HISTORY_MS) return;
      this.history.delete(key);
    }
  }

  private totalsOf(id: ResourceId): Totals {
    let totals = this.totals.get(idKey(id));
    if (!totals)
      this.totals.set(idKey(id), (totals = { id: idOf(id), coldStarts: 0, loadFailures: 0, versions: new Map() }));
    return totals;
  }

  private currentInterval(id: ResourceId): Interval {
    const intervals = refresh(this.history, idKey(id), []);
    const start = Date.now() - (Date.now() % INTERVAL_MS);
    let interval = intervals.at(-1);
    if (!interval || interval.start < start) {
      interval = { ...NO_CALLS, start, coldStarts: 0, durations: new Durations() };
      if (intervals.push(interval) > HISTORY_MS / INTERVAL_MS) intervals.shift();
    }
    return interval;
  }
}
