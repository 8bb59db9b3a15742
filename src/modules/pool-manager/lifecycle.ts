import { type BeforeApplicationShutdown, Inject, Injectable, type OnApplicationBootstrap } from '@nestjs/common';
import { SchedulerRegistry } from '@nestjs/schedule';
import { messageOf } from '../../api/errors.js';
import { CONFIG, type Config } from '../platform/config/config.js';
import { Health } from '../platform/health/health.js';
import { Log } from '../platform/logging/log.js';
import { Leadership } from './backends/backend.js';
import { Catalog } from './catalog/catalog.js';
import { GenericPoolManager } from './generic-pool-manager.js';
import { LogStreams } from './logs/log-streams.js';
import { RouterStream } from './routers/router-stream.js';
import { PoolMetrics } from './stats/pool-metrics.js';
import { PendingSteps } from './steps/pending-steps.js';

/** Takes the pool manager from standing by, through acting, to a clean hand-over. */
@Injectable()
export class Lifecycle implements OnApplicationBootstrap, BeforeApplicationShutdown {
  phase: 'standby' | 'starting' | 'acting' | 'stopped' = 'standby';
  private starting: Promise<void> | undefined;
  private stopping = false;
  private stoodBy = false;
  private polling = false;

  constructor(
    private readonly leadership: Leadership,
    private readonly catalog: Catalog,
    private readonly manager: GenericPoolManager,
    private readonly steps: PendingSteps,
    private readonly routers: RouterStream,
    private readonly logStreams: LogStreams,
    private readonly metrics: PoolMetrics,
    private readonly scheduler: SchedulerRegistry,
    private readonly health: Health,
    private readonly log: Log,
    @Inject(CONFIG) private readonly config: Config,
  ) {}

  onApplicationBootstrap(): void {
    this.health.require("the pool manager's first listing", () => this.catalog.replica.loaded);
    // A standby stays ready while it takes over, since it may be the only pool manager left.
    this.health.require('a pool manager to act', () => {
      this.stoodBy ||= this.leadership.holderUrl !== undefined;
      return this.stoodBy || this.phase === 'acting';
    });
    // A standby keeps its copy current too, so that it can take over while the controller is down.
    this.catalog.replica.start();
    const poller = setInterval(() => void this.poll(), this.config.pollInterval * 1000);
    this.scheduler.addInterval('catalog', poller);
    this.campaign().catch((error: unknown) => {
      if (!this.stopping) this.exit(`The pool manager cannot start: ${messageOf(error)}`);
    });
  }

  async beforeApplicationShutdown(): Promise<void> {
    this.stopping = true;
    await this.starting?.catch(() => undefined);
    if (this.phase === 'acting') await Promise.all([this.steps.stop(), this.manager.stop(this.health.stopDeadline)]);
    this.phase = 'stopped';
    this.catalog.replica.stop();
    await this.leadership.release();
    this.routers.close();
    this.logStreams.close();
  }

  private async campaign(): Promise<void> {
    while (!this.catalog.replica.loaded && !this.stopping) await this.catalog.replica.reach(0).catch(() => undefined);
    if (!this.catalog.replica.loaded) return;
    // Two that act would claim the same instances. A restart is the sure way to stop everything at once.
    await this.leadership.acquire(() => this.exit('Another pool manager has taken over'));
    if (!this.stopping) await (this.starting = this.takeOver());
  }

  private async takeOver(): Promise<void> {
    this.phase = 'starting';
    await this.manager.start();
    this.steps.start();
    this.phase = 'acting';
    this.metrics.becameLeader();
    if (this.stoodBy) this.log.info('Took over as the acting pool manager');
  }

  private async poll(): Promise<void> {
    if (this.polling) return;
    this.polling = true;
    await Promise.all([this.catalog.replica.poll(), this.steps.refresh()]);
    this.polling = false;
  }

  private exit(reason: string): void {
    this.log.error(reason);
    process.exit(1);
  }
}
