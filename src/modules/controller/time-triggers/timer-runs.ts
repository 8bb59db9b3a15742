import { Inject, Injectable } from '@nestjs/common';
import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { Counter, Histogram } from 'prom-client';
import { hasCode, messageOf } from '../../../api/errors.js';
import { keyOf, type ResourceId } from '../../../api/resources/identity.js';
import type { View } from '../../../api/resources/kinds.js';
import type { TimerRun } from '../../../api/resources/time-trigger.js';
import { CONFIG, type Config } from '../../platform/config/config.js';
import { Log } from '../../platform/logging/log.js';
import { Metrics } from '../../platform/metrics/metrics.js';
import { ResourceStore } from '../../storage/resources/resource-store.js';
import { StatusRecords } from '../../storage/resources/status-records.js';
import { claimTicks, EMPTY_LOG, LEASE_MS, type RunLog, shown, startRun, withLeases, withResult } from './run-log.js';
import { TimerCaller } from './timer-caller.js';

const TOPIC = 'runs';
const RENEW_MS = LEASE_MS / 3;
export const MANUAL_WAIT_SECONDS = 5;

type Timer = View<'timetrigger'>;

/** Starts runs and records them. A call is made only after its run is stored, so no tick can fire twice. */
@Injectable()
export class TimerRuns {
  /** The runs that this controller has started are kept by their request id. */
  private readonly running = new Map<string, Promise<TimerRun>>();
  private readonly outcomes: Counter<'outcome'>;
  private readonly delay: Histogram;

  constructor(
    private readonly resources: ResourceStore,
    private readonly records: StatusRecords,
    private readonly caller: TimerCaller,
    private readonly log: Log,
    { registry }: Metrics,
    @Inject(CONFIG) private readonly config: Config,
  ) {
    this.outcomes = new Counter({
      name: 'fission_controller_timer_runs_total',
      help: 'Runs of time triggers that this controller has ended or skipped.',
      labelNames: ['outcome'],
      registers: [registry],
    });
    this.delay = new Histogram({
      name: 'fission_controller_timer_delay_seconds',
      help: 'Time from a tick to the start of its call.',
      buckets: [0.01, 0.05, 0.25, 1, 5, 30],
      registers: [registry],
    });
  }

  async list(id: ResourceId): Promise<TimerRun[]> {
    const [, log = EMPTY_LOG] = await Promise.all([
      this.timer(id),
      this.records.get<RunLog>(keyOf('timetrigger', id), TOPIC),
    ]);
    return withLeases(log, this.running, Date.now()).runs.map(shown);
  }

  /** Fires the tick that is due, unless another controller has. It does not wait for the call. */
  async fireDue(id: ResourceId): Promise<void> {
    const timer = await this.timer(id);
    const requestId = randomUUID();
    const [run] = (await this.update(id, (log, now) => claimTicks(log, timer, requestId, now)))?.runs ?? [];
    if (!run) return;
    if (run.requestId !== requestId) {
      this.outcomes.inc({ outcome: 'skipped' });
      return;
    }
    this.delay.observe((Date.now() - Date.parse(run.scheduledAt)) / 1000);
    void this.launch(timer, shown(run), requestId);
  }

  /** Returns the result, or after a while the run as it goes on. */
  async fireNow(id: ResourceId): Promise<TimerRun> {
    const timer = await this.timer(id);
    const request = { scheduledAt: new Date().toISOString(), manual: true, requestId: randomUUID() };
    const log = await this.update(id, (before, now) => startRun(before, timer, request, now));
    const run = shown(log?.runs[0] as TimerRun);
    if (run.outcome === 'skipped') {
      this.outcomes.inc({ outcome: run.outcome });
      return run;
    }
    return Promise.race([
      this.launch(timer, run, request.requestId),
      sleep(MANUAL_WAIT_SECONDS * 1000, run, { ref: false }),
    ]);
  }

  /** Waits for this controller's runs, up to `--shutdown-timeout`. */
  async finish(): Promise<void> {
    const timeout = sleep(this.config.shutdownTimeout * 1000, undefined, { ref: false });
    await Promise.race([Promise.all(this.running.values()), timeout]);
  }

  private async timer(id: ResourceId): Promise<Timer> {
    return (await this.resources.get(keyOf('timetrigger', id))).version.resource;
  }

  private update(id: ResourceId, next: (log: RunLog, now: number) => RunLog | undefined): Promise<RunLog | undefined> {
    return this.records.swap<RunLog>(keyOf('timetrigger', id), TOPIC, (log = EMPTY_LOG) => {
      const now = Date.now();
      return next(withLeases(log, this.running, now), now);
    });
  }

  private launch(timer: Timer, run: TimerRun, requestId: string): Promise<TimerRun> {
    const ended = this.perform(timer, run, requestId).finally(() => this.running.delete(requestId));
    this.running.set(requestId, ended);
    return ended;
  }

  private async perform(timer: Timer, run: TimerRun, requestId: string): Promise<TimerRun> {
    const id = timer.metadata;
    const store = (next: (log: RunLog) => RunLog): Promise<unknown> =>
      this.update(id, next).catch((error: unknown) => {
        if (!hasCode(error, 'not_found'))
          this.log.warn(
            { namespace: id.namespace },
            `A run of the timer "${id.name}" was not recorded: ${messageOf(error)}`,
          );
      });

    const renewal = setInterval(() => void store((log) => log), RENEW_MS);
    const started = performance.now();
    const result = {
      ...run,
      ...(await this.caller.call(timer, requestId)),
      durationMs: Math.round(performance.now() - started),
    };
    clearInterval(renewal);

    this.outcomes.inc({ outcome: result.outcome });
    if (result.error !== undefined)
      this.log.warn({ namespace: id.namespace, requestId }, `A run of the timer "${id.name}" failed: ${result.error}`);
    await store((log) => withResult(log, result));
    return result;
  }
}
