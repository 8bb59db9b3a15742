import { Inject, Injectable } from '@nestjs/common';
import { randomUUID } from 'node:crypto';
import { hasCode } from '../../../api/errors.js';
import type { TrialRequest } from '../../../api/protocol/pool.js';
import { installationId } from '../../../api/resources/identity.js';
import { CONFIG, type Config } from '../../platform/config/config.js';
import type { BackendInstance } from '../backends/backend.js';
import { Catalog, type FunctionSettings } from '../catalog/catalog.js';
import { Pools } from '../pools/pools.js';
import { Callers } from './callers.js';
import { Drainer } from './drainer.js';
import { TRIAL } from './instance-state.js';
import { NamespaceRoom } from './namespace-room.js';
import { Versions } from './versions.js';

/** A load can fail through no proven fault of the code, as the first one with a load pack may. */
const MAX_ATTEMPTS = 3;
const FINAL_ERRORS = ['function_load_failed', 'no_capacity', 'quota_exceeded', 'not_found'] as const;

/** Loads a version with values of a secret that are not in force yet, in an instance that no router hears of. */
@Injectable()
export class Trials {
  constructor(
    private readonly catalog: Catalog,
    private readonly versions: Versions,
    private readonly pools: Pools,
    private readonly drainer: Drainer,
    private readonly room: NamespaceRoom,
    private readonly callers: Callers,
    @Inject(CONFIG) private readonly config: Config,
  ) {}

  /** Throws `function_load_failed` if the code does not load. */
  async run(request: TrialRequest): Promise<void> {
    const settings = await this.catalog.read(request);
    for (let attempt = 1; ; attempt++) {
      try {
        await this.attempt(request, settings);
        return;
      } catch (error) {
        if (attempt === MAX_ATTEMPTS || hasCode(error, ...FINAL_ERRORS)) throw error;
      }
    }
  }

  private attempt(request: TrialRequest, settings: FunctionSettings): Promise<void> {
    const pool = this.pools.of(installationId(settings.environment.name));
    const { namespace } = request;
    const obstacle = pool.closedTo(namespace) ?? this.room.refusal(namespace) ?? pool.unusable;
    if (obstacle) throw obstacle;
    const key = randomUUID();
    return new Promise((resolve, reject) => {
      const wait = setTimeout(() => {
        pool.withdraw(key);
        reject(this.room.waitFailed(namespace, key) ?? pool.waitFailed());
      }, this.config.instanceWait * 1000);
      const take = (free: BackendInstance): void => {
        clearTimeout(wait);
        this.load(request, settings, free).then(resolve, reject);
      };
      pool.claim(key, { namespace, count: 1, urgent: true, held: 0, forChange: true, take });
      this.pools.balanceSoon();
    });
  }

  private async load(request: TrialRequest, settings: FunctionSettings, free: BackendInstance): Promise<void> {
    const version = this.versions.ensure(request);
    version.fillInSettings(settings);
    const instance = this.versions.add(version, free, TRIAL);
    const pool = this.pools.of(installationId(settings.environment.name));
    try {
      const extras = { trial: request.trial, callVariables: await this.callers.admit(instance) };
      instance.loaded(await pool.specialize(free.id, version.ref, TRIAL, extras));
      this.drainer.drain(instance, 'trial');
    } catch (error) {
      this.drainer.drain(instance, 'failed');
      throw error;
    }
  }
}
