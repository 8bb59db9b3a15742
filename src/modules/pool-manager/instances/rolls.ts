import { Injectable } from '@nestjs/common';
import type { Roll } from '../../../api/protocol/observations.js';
import { Pools } from '../pools/pools.js';
import { Autoscaler } from './autoscaler.js';
import { Versions } from './versions.js';

/** Tells how far the replacement of an environment's instances has come. */
@Injectable()
export class Rolls {
  constructor(
    private readonly versions: Versions,
    private readonly pools: Pools,
    private readonly autoscaler: Autoscaler,
  ) {}

  /** Undefined if every instance is up to date. */
  of(environment: string): Roll[] | undefined {
    const pool = this.pools.of(environment);
    const rolls = [...this.versions.all()].flatMap((version): Roll[] => {
      if (version.retired || version.settings?.environment.name !== environment) return [];
      const old = version.inState('serving').filter(({ template }) => template !== pool.template);
      if (old.length === 0) return [];
      // That forgets failures from before the change.
      this.autoscaler.reconcile(version);
      const error = pool.unusable?.message ?? (pool.broken ? pool.problem : version.failures.cause);
      return [{ function: version.name, uid: version.uid, instances: old.map(({ id }) => id), error }];
    });
    return rolls.length > 0 ? rolls : undefined;
  }
}
