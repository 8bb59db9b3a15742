import { Inject, Injectable } from '@nestjs/common';
import { randomUUID } from 'node:crypto';
import { hasCode } from '../../../api/errors.js';
import type { TrialRequest } from '../../../api/protocol/pool.js';
import { CONFIG, type Config } from '../../platform/config/config.js';
import type { BackendInstance } from '../backends/backend.js';
import { Catalog, type FunctionSettings } from '../catalog/catalog.js';
import { Capacity } from '../pools/capacity.js';
import type { GenericPool } from '../pools/generic-pool.js';
import { Pools } from '../pools/pools.js';
import { Drainer } from './drainer.js';
import { loadTooSlow } from './launcher.js';
import { Versions } from './versions.js';

/** In place of the stamp of an instance's secrets. Such an instance never serves. */
export const TRIAL_STAMP = 'trial';

/** For loads that fail through no proven fault of the code, such as the first one with a load pack. */
const MAX_ATTEMPTS = 3;

/** Loads a version with values of a secret that are not in force yet, in an instance that no router hears of. */
@Injectable()
export class Trials {
  constructor(
    private readonly catalog: Catalog,
    private readonly versions: Versions,
    private readonly pools: Pools,
    private readonly capacity: Capacity,
    private readonly drainer: Drainer,
    @Inject(CONFIG) private readonly config: Config,
  ) {}

  /** Throws `function_load_failed` if the code does not load. */
  async run(request: TrialRequest): Promise<void> {
    const settings = await this.catalog.read(request.name, request.uid);
    for (let attempt = 1; ; attempt++) {
      try {
        await this.attempt(request, settings);
        return;
      } catch (error) {
        if (attempt === MAX_ATTEMPTS || hasCode(error, 'function_load_failed', 'no_capacity', 'not_found')) throw error;
      }
    }
  }

  private attempt(request: TrialRequest, settings: FunctionSettings): Promise<void> {
    const pool = this.pools.of(settings.environment.name);
    if (pool.unusable) throw pool.unusable;
    const key = randomUUID();
    return new Promise((resolve, reject) => {
      const wait = setTimeout(() => {
        pool.withdraw(key);
        reject(pool.waitFailed());
      }, this.config.instanceWait * 1000);
      const take = (generic: BackendInstance): void => {
        clearTimeout(wait);
        this.load(request, settings, pool, generic).then(resolve, reject);
      };
      pool.claim(key, { count: 1, urgent: true, held: 0, take });
      this.capacity.balanceSoon();
    });
  }

  private async load(
    request: TrialRequest,
    settings: FunctionSettings,
    pool: GenericPool,
    generic: BackendInstance,
  ): Promise<void> {
    const version = this.versions.ensure(request);
    version.settings ??= settings;
    const instance = this.versions.add(version, generic, TRIAL_STAMP);
    // The autoscaler counts on no instance that is on its way out.
    instance.state = 'draining';
    const deadline = AbortSignal.timeout(Math.ceil(this.config.loadTimeout * 1000));
    try {
      instance.native = (await pool.specialize(instance.id, request, TRIAL_STAMP, deadline)).native;
      this.drainer.drain(instance, 'trial');
    } catch (error) {
      this.drainer.drain(instance, 'failed');
      throw deadline.aborted ? loadTooSlow(this.config) : error;
    }
  }
}
