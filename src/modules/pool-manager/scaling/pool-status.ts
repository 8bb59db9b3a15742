import { Injectable } from '@nestjs/common';
import type { PoolInfo, Roll } from '../../../api/protocol/observations.js';
import type { ResourceId } from '../../../api/resources/identity.js';
import { Catalog } from '../catalog/catalog.js';
import { Versions } from '../instances/versions.js';
import { Pools } from '../pools/pools.js';
import { Autoscaler } from './autoscaler.js';

/** Describes an environment's pool, and how far the replacement of its older instances has come. */
@Injectable()
export class PoolStatus {
  constructor(
    private readonly catalog: Catalog,
    private readonly versions: Versions,
    private readonly pools: Pools,
    private readonly autoscaler: Autoscaler,
  ) {}

  async of(environment: ResourceId): Promise<PoolInfo> {
    // People ask about what they have just changed.
    await this.catalog.catchUpBriefly();
    await this.catalog.require('environment', environment);
    if (!this.catalog.environment(environment)) return { ready: 0, desired: 0 };
    const pool = this.pools.of(environment);
    const { info } = pool;
    const rolls = [...this.versions.all()].flatMap((version): Roll[] => {
      const old = version.inState('serving').filter(({ template }) => template !== pool.template);
      if (version.retired || !pool.runs(version.settings) || old.length === 0) return [];
      // Reconciling forgets the failures from before the change.
      this.autoscaler.reconcile(version);
      const error = pool.unusable?.message ?? (pool.broken ? info.problem : version.failures.cause);
      const { namespace, name, uid } = version.ref;
      return [{ namespace, function: name, uid, instances: old.map(({ id }) => id), error }];
    });
    return { ...info, rolls: rolls.length > 0 ? rolls : undefined };
  }
}
