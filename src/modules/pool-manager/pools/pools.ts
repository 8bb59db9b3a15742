import { Inject, Injectable } from '@nestjs/common';
import type { PoolInfo } from '../../../api/protocol/observations.js';
import { Catalog } from '../catalog/catalog.js';
import type { GenericPoolFactory } from './generic-pool.factory.js';
import { GenericPool } from './generic-pool.js';

/** The pools by environment. One costs nothing until it is touched. */
@Injectable()
export class Pools {
  private readonly pools = new Map<string, GenericPool>();

  constructor(
    @Inject(GenericPool) private readonly create: GenericPoolFactory,
    private readonly catalog: Catalog,
  ) {
    catalog.on('environment', (name, environment) => this.pools.get(name)?.configure(environment));
  }

  all(): GenericPool[] {
    return [...this.pools.values()];
  }

  of(name: string): GenericPool {
    let pool = this.pools.get(name);
    if (!pool) {
      pool = this.create(name);
      pool.configure(this.catalog.environment(name));
      this.pools.set(name, pool);
    }
    return pool;
  }

  async info(name: string): Promise<PoolInfo> {
    await this.catalog.require('environment', name);
    return this.catalog.environment(name) ? this.of(name).info : { ready: 0, desired: 0 };
  }

  /** Forgets a generic instance. */
  remove(id: string): void {
    for (const pool of this.pools.values()) if (pool.remove(id)) return;
  }

  tick(now: number): void {
    for (const pool of this.pools.values()) {
      if (pool.template !== undefined) pool.tick(now);
      else if (pool.environment) pool.reap();
      else if (pool.usedAt === undefined || this.catalog.isCurrentSince(pool.createdAt)) {
        pool.reap();
        this.pools.delete(pool.name);
      }
    }
  }
}
