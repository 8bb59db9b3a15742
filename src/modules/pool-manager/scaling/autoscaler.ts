import { Injectable } from '@nestjs/common';
import type { PlatformError } from '../../../api/errors.js';
import { installationId, type ResourceId } from '../../../api/resources/identity.js';
import { Catalog, type FunctionSettings } from '../catalog/catalog.js';
import { Drainer } from '../instances/drainer.js';
import type { FunctionVersion } from '../instances/function-version.js';
import { Versions } from '../instances/versions.js';
import { planScaling } from '../policies/function-scaling.js';
import { Pools } from '../pools/pools.js';
import { Claims } from './claims.js';
import { DemandMeter } from './demand-meter.js';
import { Quotas } from './quotas.js';

/** Brings each version's instances in line with its settings and its load. */
@Injectable()
export class Autoscaler {
  constructor(
    private readonly catalog: Catalog,
    private readonly versions: Versions,
    private readonly pools: Pools,
    private readonly meter: DemandMeter,
    private readonly claims: Claims,
    private readonly drainer: Drainer,
    private readonly quotas: Quotas,
  ) {
    versions.on('changed', (version) => this.reconcile(version));
  }

  /** If an instance is needed and one is ready, its specialization has begun when this returns. */
  reconcile(version: FunctionVersion): void {
    const now = performance.now();
    if (this.catalog.inUse(version.ref)) version.markInUse();
    else version.markUnused((time) => this.catalog.isCurrentSince(time), now);
    if (version.settings) this.scale(version, version.settings, now);
    else if (version.deleted) for (const instance of version.instances) this.drainer.drain(instance, 'replaced');
    if (version.canBeForgotten(now)) this.versions.forget(version);
    this.quotas.check(version.ref.namespace);
    this.pools.balanceSoon();
  }

  reconcileAll(): void {
    for (const version of this.versions.all()) this.reconcile(version);
  }

  /** `listed` is undefined if the function has been deleted. */
  reconcileFunction(id: ResourceId, listed: FunctionSettings | undefined): void {
    if (listed) this.keepWarm(listed);
    for (const version of this.versions.of(id)) {
      if (!listed) version.markDeleted();
      this.reconcile(version);
    }
  }

  keepWarm(settings: FunctionSettings): void {
    if (settings.minInstances > 0 && settings.status === 'ready' && this.catalog.inUse(settings.metadata)) {
      this.reconcile(this.versions.activate(settings));
    }
  }

  /** Withdraws every claim, and starts nothing from now on. A lookup that would need a claim gets the error. */
  stop(error: PlatformError): void {
    this.claims.stop(error);
    this.pools.stopBalancing();
    this.reconcileAll();
  }

  private scale(version: FunctionVersion, settings: FunctionSettings, now: number): void {
    const pool = this.pools.of(installationId(settings.environment.name));
    const { load, demand, knownUntil } = this.meter.measure(version, settings, now);
    const urgent = version.lookups.size > 0 || load.queued > 0;
    version.configure(pool.template, this.catalog.secretsHash(settings));
    if (load.peak > 0 && pool.active) pool.touch();
    version.retarget(settings, demand, knownUntil);

    // Only an old version can be left in an environment that no longer serves its namespace.
    if (pool.closedTo(version.ref.namespace))
      for (const instance of version.inState('serving', 'draining')) this.drainer.drain(instance, 'replaced');
    for (const spare of version.inState('draining').filter((one) => this.drainer.isSpare(one))) {
      if (version.retired || version.isOutdated(spare)) this.drainer.drain(spare, 'replaced');
      else if (version.inState('loading', 'serving').length < version.target) this.drainer.recall(spare);
    }
    // A suspect's health check decides its fate. Calls wait for it only briefly, and if it is healthy, one is spare.
    const active = version.inState('loading', 'serving');
    const counted = active.filter(({ suspect }) => !suspect);
    const awaited = active.filter(({ suspect }) => suspect === 'asked' || (suspect && !urgent)).length;
    const members = counted.map((instance) => {
      const { id, state } = instance;
      const outdated = version.isOutdated(instance);
      return { instance, loading: state === 'loading', outdated, inFlight: load.inFlight(id) };
    });
    const target = Math.max(version.target - awaited, Math.min(version.target, counted.length));
    const { start, drain } = planScaling(target, members, version.failures.proven);
    for (const { instance, outdated } of drain) {
      this.drainer.drain(instance, version.retired || outdated ? 'replaced' : 'spare');
    }
    const held = members.length - drain.length;
    const forLoad = demand.queued > 0 || (demand.forUsage ?? 0) > held;
    const empty = active.length === 0;
    this.claims.update(version, { pool, settings, count: start, urgent, forLoad, held, empty }, now);
  }
}
