import { Inject, Injectable, type OnApplicationBootstrap } from '@nestjs/common';
import { Interval } from '@nestjs/schedule';
import { Counter, Gauge } from 'prom-client';
import { PoolManagerClient } from '../../../api/clients/pool-manager-client.js';
import { hasCode, messageOf } from '../../../api/errors.js';
import type { FunctionStats } from '../../../api/protocol/observations.js';
import type { CanaryTarget } from '../../../api/resources/canary.js';
import { CONFIG, type Config } from '../../platform/config/config.js';
import { Health } from '../../platform/health/health.js';
import { Log } from '../../platform/logging/log.js';
import { Metrics } from '../../platform/metrics/metrics.js';
import { KindMirrors } from '../upkeep/kind-mirrors.js';
import { CanaryStore } from './canary-store.js';
import { isActive, type Totals } from './steps.js';

const CHECK_MS = 500;
const CHECKS_AT_ONCE = 16;
const STATS_TIMEOUT_MS = 2000;

/** Looks at each active canary in turn. Every controller does; compare-and-swap lets only one take a step. */
@Injectable()
export class CanaryRunner implements OnApplicationBootstrap {
  /** Those that were checked longest ago come first. */
  private readonly active = new Set<string>();
  private readonly checking = new Set<string>();
  private readonly poolManager: PoolManagerClient;
  private readonly ended: Counter<'state'>;

  constructor(
    private readonly canaries: CanaryStore,
    private readonly mirrors: KindMirrors,
    private readonly health: Health,
    private readonly log: Log,
    { registry }: Metrics,
    @Inject(CONFIG) { poolmgrUrl, token }: Config,
  ) {
    this.poolManager = new PoolManagerClient(poolmgrUrl, token);
    this.ended = new Counter({
      name: 'fission_controller_canaries_ended_total',
      help: 'Canaries that this controller has promoted or rolled back.',
      labelNames: ['state'],
      registers: [registry],
    });
    const gauge: Gauge = new Gauge({
      name: 'fission_controller_canaries_active',
      help: 'Canaries that are waiting or running.',
      registers: [registry],
      collect: () => gauge.set(this.active.size),
    });
  }

  onApplicationBootstrap(): void {
    void this.mirrors.keep('canary', {
      clear: () => this.active.clear(),
      set: (name, canary) => {
        if (canary && isActive(canary.status)) this.active.add(name);
        else this.active.delete(name);
        if (canary?.status.state === 'waiting') void this.check(name);
      },
    });
  }

  @Interval(CHECK_MS)
  checkAll(): void {
    const turn = [...this.active].values();
    for (let workers = this.checking.size; workers < CHECKS_AT_ONCE; workers++) {
      void (async () => {
        for (const name of turn) await this.check(name);
      })();
    }
  }

  private async check(name: string): Promise<void> {
    const isBusy = this.checking.has(name) || this.checking.size >= CHECKS_AT_ONCE;
    if (isBusy || this.health.stopping || !this.active.delete(name)) return;
    this.active.add(name);
    this.checking.add(name);
    try {
      await this.advance(name);
    } catch (error) {
      if (!hasCode(error, 'not_found', 'store_unavailable'))
        this.log.warn(`The canary "${name}" is held up: ${messageOf(error)}`);
    } finally {
      this.checking.delete(name);
    }
  }

  private async advance(name: string): Promise<void> {
    const { status, progress } = (await this.canaries.advance(name, (target) => this.totalsOf(target))) ?? {};
    if (progress?.passed) return this.advance(name);
    if (!status || isActive(status)) return;
    this.ended.inc({ state: status.state });
    this.log.info(`The canary "${name}" was ${status.state.replace('_', ' ')}. ${status.reason ?? ''}`);
  }

  private async totalsOf({ name, uid }: CanaryTarget): Promise<Totals | undefined> {
    try {
      const path = `/v1/functions/${name}/stats`;
      const { epoch, versions } = await this.poolManager.json<FunctionStats>(path, { timeoutMs: STATS_TIMEOUT_MS });
      const { calls = 0, errors = 0, refused = 0 } = versions.find((version) => version.uid === uid) ?? {};
      return { epoch, calls, errors: errors + refused };
    } catch (error) {
      this.log.debug(`No counts for the canary of "${name}": ${messageOf(error)}`);
      return undefined;
    }
  }
}
