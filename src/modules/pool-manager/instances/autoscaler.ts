import { Inject, Injectable } from '@nestjs/common';
import type { PlatformError } from '../../../api/errors.js';
import { STREAM_HEARTBEAT_MS } from '../../../api/protocol/pool.js';
import { CONFIG, type Config } from '../../platform/config/config.js';
import { Catalog, type FunctionSettings } from '../catalog/catalog.js';
import { Reachability } from '../catalog/reachability.js';
import { planSteps, targetInstances } from '../policies/function-scaling.js';
import { addPeak, highest } from '../policies/peak.js';
import { Capacity } from '../pools/capacity.js';
import type { GenericPool } from '../pools/generic-pool.js';
import { Pools } from '../pools/pools.js';
import { type Load, RouterHub } from '../routers/router-hub.js';
import { Drainer } from './drainer.js';
import { Failures } from './failures.js';
import type { FunctionVersion } from './function-version.js';
import { Launcher } from './launcher.js';
import { Saturation } from './saturation.js';
import { Versions } from './versions.js';

/** How long a retired version stays after its last call, and the least that any version does. */
const MOMENT_MS = 500;
/** A load that takes longer may be waiting for a frozen controller. */
const SLOW_LOAD_MS = 1000;
/** While a router has been silent for longer, its load is unknown, and nothing is scaled down. */
const STALE_REPORT_MS = 2 * STREAM_HEARTBEAT_MS;
/** How long a lookup waits for a pool that has never worked. */
const BROKEN_POOL_WAIT_MS = 2000;
/** A lookup gives up just before the router does, so that its reason is the one that callers get. */
const WAIT_SHARE = 0.95;

/** Brings a version's instances in line with its settings and its load. */
@Injectable()
export class Autoscaler {
  /** Set at shutdown: nothing more is started. */
  stopping: PlatformError | undefined;

  constructor(
    private readonly catalog: Catalog,
    private readonly reachability: Reachability,
    private readonly versions: Versions,
    private readonly pools: Pools,
    private readonly capacity: Capacity,
    private readonly launcher: Launcher,
    private readonly drainer: Drainer,
    private readonly saturation: Saturation,
    private readonly hub: RouterHub,
    @Inject(CONFIG) private readonly config: Config,
  ) {
    versions.on('changed', (version) => this.reconcile(version));
  }

  /** If an instance is needed and one is ready, its specialization has begun when this returns. */
  reconcile(version: FunctionVersion): void {
    const now = performance.now();
    this.updateStanding(version, now);
    if (version.settings) this.scale(version, version.settings, now);
    else if (version.deleted) for (const instance of version.instances) this.drainer.drain(instance, 'replaced');

    const active = version.instances.size > 0 || version.lookups.size > 0 || (version.settings && version.target > 0);
    const remembered = version.deleted ? version.failures.refusal(now) : version.failures.worthKeeping(now);
    if (!active && !remembered) this.versions.forget(version);
    this.capacity.balanceSoon();
  }

  private updateStanding(version: FunctionVersion, now: number): void {
    if (this.catalog.inUse(version)) {
      version.unconfirmedSince = undefined;
      version.retired = version.deleted = false;
    } else if (!version.retired) {
      // A lookup can be ahead of the catalog, which must then catch up before its silence means anything.
      const { unconfirmedSince, deleted } = version;
      version.retired = deleted || unconfirmedSince === undefined || this.catalog.isCurrentSince(unconfirmedSince);
      version.calledAt = now;
    }
  }

  private scale(version: FunctionVersion, settings: FunctionSettings, now: number): void {
    const pool = this.pools.of(settings.environment.name);
    const stamp = this.catalog.stamp(settings);
    const load = this.hub.loadOf(version.uid);
    const urgent = version.lookups.size > 0 || load.queued > 0;
    this.markOutdated(version, pool, stamp);
    if (load.peak > 0 && pool.usedAt !== undefined) pool.touch();

    version.target = this.targetFor(version, settings, load, now);
    for (const instance of version.inState('draining')) {
      if (instance.ending || instance.drain?.reason !== 'spare') continue;
      if (version.retired || instance.outdated) this.drainer.drain(instance, 'replaced');
      else if (version.inState('loading', 'serving').length < version.target) this.drainer.recall(instance);
    }
    // A suspect's fate is its examination's to decide. Calls wait for it only briefly; if it is healthy, one is spare.
    const active = version.inState('loading', 'serving');
    const counted = active.filter(({ suspect }) => !suspect);
    const awaited = active.filter(({ suspect }) => suspect === 'asked' || (suspect && !urgent)).length;
    const members = counted.map((instance) => {
      const { id, state, outdated } = instance;
      return { instance, loading: state === 'loading', outdated, inFlight: load.inFlight(id) };
    });
    const target = Math.max(version.target - awaited, Math.min(version.target, counted.length));
    const { start, drain } = planSteps(target, members, version.failures.proven);
    for (const { instance, outdated } of drain) {
      this.drainer.drain(instance, version.retired || outdated ? 'replaced' : 'spare');
    }

    const obstacle = this.stopping ?? this.reachability.outage ?? pool.unusable ?? version.failures.refusal(now);
    if (start > 0 && !obstacle && (urgent || version.failures.mayRestart(now))) {
      pool.claim(version.uid, {
        count: start,
        urgent,
        held: members.length - drain.length,
        take: (generic) => void this.launcher.launch(version, pool, generic, this.catalog.stamp(settings)),
      });
    } else pool.withdraw(version.uid);

    if (members.some(({ instance, loading }) => loading && now - instance.since >= SLOW_LOAD_MS)) {
      this.reachability.checkSoon();
    }
    if (obstacle && (active.length === 0 || this.reachability.outage)) version.failLookups(obstacle);
    else this.expireLookups(version, pool, active.length === 0, now);
  }

  private markOutdated(version: FunctionVersion, { template }: GenericPool, stamp: string): void {
    const recipe = `${template ?? ''} ${stamp}`;
    // New secrets or a new environment may be just what the code lacked.
    if (recipe !== version.recipe) version.failures = new Failures();
    version.recipe = recipe;
    for (const instance of version.instances) {
      const differs = instance.template !== template || (instance.stamp ?? 'none') !== stamp;
      instance.outdated = differs && template !== undefined && !version.retired;
    }
  }

  private targetFor(version: FunctionVersion, settings: FunctionSettings, load: Load, now: number): number {
    const { retired, deleted, lookups } = version;
    const serving = version.inState('serving');
    const { forUsage, background } = this.saturation.of(version, load, now);
    const peak = Math.max(load.peak + background, forUsage * settings.requestsPerInstance);
    version.peaks = addPeak(version.peaks, peak, now, this.config.scaleDownDelay * 1000);
    const limits = {
      minInstances: retired || version.unconfirmedSince !== undefined ? 0 : settings.minInstances,
      maxInstances: settings.maxInstances,
      requestsPerInstance: settings.requestsPerInstance,
      idleMs: retired ? MOMENT_MS : Math.max(settings.idleSeconds * 1000, MOMENT_MS),
    };
    const { knownUntil } = this.hub;
    const inFlight = serving.reduce((total, { id }) => total + load.inFlight(id), 0);
    // A function without a queue refuses calls instead, and those show in the peak.
    const queued = settings.maxQueued === 0 ? Math.max(0, load.peak - inFlight) : load.queued;
    return targetInstances(version.target, limits, {
      lookups: lookups.size,
      // With no instance and no lookup, a queue is one that the router is about to fail.
      queued: serving.length > 0 || lookups.size > 0 ? queued : 0,
      inFlight: inFlight + background,
      forUsage,
      recentPeak: now - knownUntil > STALE_REPORT_MS ? Infinity : highest(version.peaks),
      idleMs: deleted ? Infinity : knownUntil - (retired ? version.calledAt : version.busyAt),
    });
  }

  private expireLookups(version: FunctionVersion, pool: GenericPool, unclaimed: boolean, now: number): void {
    const [first] = version.lookups;
    const waitMs = unclaimed && pool.broken ? BROKEN_POOL_WAIT_MS : this.config.instanceWait * 1000 * WAIT_SHARE;
    if (!first || now - first.since < waitMs) return;
    const error = pool.waitFailed();
    this.versions.note(version, error.message);
    version.failLookups(error, now - waitMs);
  }
}
