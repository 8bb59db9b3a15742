import { Inject, Injectable, type OnModuleInit } from '@nestjs/common';
import { SchedulerRegistry } from '@nestjs/schedule';
import { CONFIG, type Config } from '../../platform/config/config.js';
import { HttpTriggerSet } from './http-trigger-set.js';

/** Repairs what the watch stream misses. The scheduler clears its interval on shutdown. */
@Injectable()
export class RoutePoller implements OnModuleInit {
  private polling = false;

  constructor(
    @Inject(CONFIG) private readonly config: Config,
    private readonly scheduler: SchedulerRegistry,
    private readonly triggers: HttpTriggerSet,
  ) {}

  onModuleInit(): void {
    // The interval is a flag, which the @Interval decorator cannot read.
    const interval = setInterval(() => void this.poll(), this.config.pollInterval * 1000);
    this.scheduler.addInterval('route-poller', interval);
  }

  private async poll(): Promise<void> {
    if (this.polling) return;
    this.polling = true;
    await this.triggers.repair();
    this.polling = false;
  }
}
