import { type FactoryProvider, Inject, Injectable } from '@nestjs/common';
import { EventEmitter } from 'node:events';
import { type IdKey, idKey, idOf, type ResourceId } from '../../../api/resources/identity.js';
import { CONFIG, type Config } from '../../platform/config/config.js';
import { Backend, type BackendInstance } from '../backends/backend.js';
import { Catalog } from '../catalog/catalog.js';
import { NamespaceRoom } from '../instances/namespace-room.js';
import { GenericPool } from './generic-pool.js';

type GenericPoolFactory = (environment: ResourceId) => GenericPool;

/** There is a GenericPool per environment, so its token stands for the function that makes one. */
export const genericPoolFactory: FactoryProvider<GenericPoolFactory> = {
  provide: GenericPool,
  inject: [Backend, CONFIG, NamespaceRoom],
  useFactory: (backend: Backend, config: Config, room: NamespaceRoom) => (environment) =>
    new GenericPool(environment, backend, config, room),
};

/** Keeps a pool for each environment that is asked for. A pool costs nothing until it is touched. */
@Injectable()
export class Pools extends EventEmitter<{ balance: [] }> {
  private readonly pools = new Map<IdKey, GenericPool>();
  private scheduled: NodeJS.Immediate | undefined;

  constructor(
    @Inject(GenericPool) private readonly create: GenericPoolFactory,
    private readonly catalog: Catalog,
  ) {
    super();
    catalog.on('environment', (id, environment) => this.pools.get(idKey(id))?.configure(environment));
  }

  all(): GenericPool[] {
    return [...this.pools.values()];
  }

  of(environment: ResourceId): GenericPool {
    let pool = this.pools.get(idKey(environment));
    if (!pool) {
      pool = this.create(idOf(environment));
      pool.configure(this.catalog.environment(environment));
      this.pools.set(idKey(environment), pool);
    }
    return pool;
  }

  add(instance: BackendInstance): void {
    this.of(instance.environment).add(instance);
    this.balanceSoon();
  }

  remove(instanceId: string): void {
    for (const pool of this.pools.values()) if (pool.remove(instanceId)) return;
  }

  /** Has `Capacity` size the pools after the work at hand, which may be a cold call, and before one is refilled. */
  balanceSoon(): void {
    this.scheduled ??= setImmediate(() => {
      this.scheduled = undefined;
      this.emit('balance');
    });
  }

  stopBalancing(): void {
    this.removeAllListeners('balance');
  }

  tick(now: number): void {
    for (const [key, pool] of this.pools) {
      if (pool.template !== undefined) pool.tick(now);
      else if (pool.environment) pool.reap();
      else if (!pool.active || this.catalog.isCurrentSince(pool.createdAt)) {
        pool.reap();
        this.pools.delete(key);
      }
    }
    this.balanceSoon();
  }
}
