import { Inject, Injectable } from '@nestjs/common';
import { SchedulerRegistry } from '@nestjs/schedule';
import { CONFIG, type Config } from '../config/config.js';
import { Log } from '../logging/log.js';

/** Runs a task once per `--poll-interval`. A module that provides it must import `ScheduleModule`. */
@Injectable()
export class Poller {
  constructor(
    @Inject(CONFIG) private readonly config: Config,
    private readonly scheduler: SchedulerRegistry,
    private readonly log: Log,
  ) {}

  /** A tick is skipped while the last one still runs. The scheduler clears the interval on shutdown. */
  schedule(name: string, poll: () => Promise<unknown>): void {
    let running: Promise<unknown> | undefined;
    const tick = (): void => {
      running ??= poll()
        .catch((err: unknown) => this.log.error({ err }, `Polling the ${name} failed`))
        .finally(() => (running = undefined));
    };
    // The interval is a flag, which the @Interval decorator cannot read.
    this.every(name, this.config.pollInterval * 1000, tick);
  }

  /** Runs a task that does not wait, at an interval of its own. */
  every(name: string, intervalMs: number, task: () => void): void {
    this.scheduler.addInterval(name, setInterval(task, intervalMs));
  }
}
