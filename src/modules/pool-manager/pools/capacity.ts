import { Inject, Injectable } from '@nestjs/common';
import { CONFIG, type Config } from '../../platform/config/config.js';
import { Backend } from '../backends/backend.js';
import { Drainer } from '../instances/drainer.js';
import type { Instance } from '../instances/instance.js';
import { Versions } from '../instances/versions.js';
import { allocate, byPriority, type Need } from '../policies/allocation.js';
import { chooseEvictions, chooseHurried } from '../policies/eviction.js';
import { RouterHub } from '../routers/router-hub.js';
import { Pools } from './pools.js';

/** Up to this share of the capacity is kept for generic instances, at the cost of long-idle ones. */
const RESERVE_SHARE = 1 / 8;

/** An instance that is still there this long after it was told to wrap up has a call to finish. */
const WRAP_UP_MS = 3000;

interface Leaver {
  instance: Instance;
  quiet: boolean;
  since: number;
}

/** Sizes the pools within the backend's capacity, and makes room when claims find none. */
@Injectable()
export class Capacity {
  private scheduled: NodeJS.Immediate | undefined;
  private stopped = false;

  constructor(
    private readonly backend: Backend,
    private readonly pools: Pools,
    private readonly versions: Versions,
    private readonly drainer: Drainer,
    private readonly hub: RouterHub,
    @Inject(CONFIG) private readonly config: Config,
  ) {}

  /** Balances after the work at hand, which may be a cold call, and before the backend refills a pool. */
  balanceSoon(): void {
    this.scheduled ??= setImmediate(() => {
      this.scheduled = undefined;
      if (!this.stopped) this.balance();
    });
  }

  stop(): void {
    this.stopped = true;
  }

  private balance(): void {
    const pools = this.pools.all().filter(({ usedAt }) => usedAt !== undefined);
    const room = Math.max(0, this.backend.capacity - this.versions.instanceCount);
    const { sizes, unmet } = allocate(
      room,
      pools.map((pool) => pool.wish()),
    );
    const changes = pools.map((pool, index) => ({ pool, size: sizes[index] ?? 0, before: pool.info.desired }));
    // Shrinking first keeps the sum within the capacity at every moment.
    for (const { pool, size } of changes.sort((a, b) => a.size - a.before - (b.size - b.before))) pool.resize(size);

    const minimum = pools.reduce((total, { environment }) => total + (environment?.pool.min ?? 0), 0);
    const reserve = Math.min(minimum, Math.floor(this.backend.capacity * RESERVE_SHARE));
    const spare = { urgent: false, held: 0, since: performance.now() };
    const needs = [...unmet, ...Array.from({ length: Math.max(0, reserve - room) }, () => spare)];
    // A full cluster has no room below the cap either.
    const blocked = pools.flatMap((pool) => (pool.lacksRoom ? pool.wish().needs : []));
    if (needs.length + blocked.length === 0) return;
    const leaving = this.leaving();
    if (needs.length > 0) this.evict(needs, leaving);
    const pressing = [...needs, ...blocked].sort(byPriority);
    for (const { instance } of chooseHurried(pressing, leaving, this.config.instanceWait * 1000, performance.now())) {
      this.drainer.hurry(instance);
    }
  }

  /** The draining instances whose room can be counted on. */
  private leaving(): Leaver[] {
    const now = performance.now();
    return [...this.versions.all()].flatMap((version) =>
      version.inState('draining').flatMap((instance) => {
        const { reason, since = now, hurried } = instance.drain ?? {};
        const quiet = this.hub.loadOf(version.uid).inFlight(instance.id) === 0;
        const stays = (!quiet && reason === 'spare') || now - (hurried?.first ?? now) > WRAP_UP_MS;
        return stays ? [] : [{ instance, quiet, since }];
      }),
    );
  }

  private evict(needs: Need[], draining: Leaver[]): void {
    const now = performance.now();
    const candidates = [];
    for (const version of this.versions.all()) {
      const load = this.hub.loadOf(version.uid);
      const serving = version.inState('serving');
      const busy = version.lookups.size > 0 || load.queued > 0 || serving.some(({ id }) => load.inFlight(id) > 0);
      const idleMs = busy ? undefined : Math.max(0, Math.min(now, this.hub.knownUntil) - version.busyAt);
      for (const [index, instance] of serving.entries()) {
        const kept = !version.retired && index < (version.settings?.minInstances ?? 0);
        candidates.push({
          instance,
          owner: version,
          idleMs,
          kept,
          ageMs: now - instance.since,
          outdated: instance.outdated,
        });
      }
    }
    const quiet = draining.filter((one) => one.quiet).length;
    const leaving = { quiet, busy: draining.length - quiet };
    for (const { instance, owner } of chooseEvictions(needs, candidates, leaving, now)) {
      this.drainer.drain(instance, 'evicted');
      owner.lowerTarget();
    }
    this.drainer.advance();
  }
}
