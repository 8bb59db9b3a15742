import { type BeforeApplicationShutdown, Injectable, type OnApplicationBootstrap } from '@nestjs/common';
import { SchedulerRegistry } from '@nestjs/schedule';
import { hasCode, messageOf } from '../../../api/errors.js';
import { Schedule } from '../../../api/scheduling/schedule.js';
import { SECOND } from '../../../api/scheduling/time-zone.js';
import { Health } from '../../platform/health/health.js';
import { Log } from '../../platform/logging/log.js';
import { KindMirrors } from '../upkeep/kind-mirrors.js';
import { TimerRuns } from './timer-runs.js';

const BEAT = 'time-triggers';
const CLAIMS_AT_ONCE = 32;

interface Alarm {
  schedule: Schedule;
  dueAt: number;
}

/**
 * Tells when a timer is worth a look; the store decides whether it fires. It reads the clock on each whole second
 * instead of setting one long timeout, which would go wrong when the machine sleeps or its clock is set.
 */
@Injectable()
export class TimerScheduler implements OnApplicationBootstrap, BeforeApplicationShutdown {
  private readonly alarms = new Map<string, Alarm>();
  /** Each timer waits here at most once. */
  private readonly due = new Set<string>();
  private readonly claims = new Set<Promise<void>>();
  private ready = false;

  constructor(
    private readonly runs: TimerRuns,
    private readonly mirrors: KindMirrors,
    private readonly scheduler: SchedulerRegistry,
    private readonly health: Health,
    private readonly log: Log,
  ) {}

  onApplicationBootstrap(): void {
    void this.mirrors.keep('timetrigger', {
      clear: () => this.alarms.clear(),
      set: (name, timer) => {
        this.alarms.delete(name);
        try {
          // Due at once, since only the store knows whether a tick was missed.
          if (timer && !timer.suspended) this.alarms.set(name, { schedule: new Schedule(timer), dueAt: 0 });
        } catch (error) {
          // Such as a time zone that only a newer Node knows. The other timers must go on.
          this.log.warn(`The timer "${name}" cannot be scheduled: ${messageOf(error)}`);
        }
      },
    });
    this.awaitNextSecond();
  }

  async beforeApplicationShutdown(): Promise<void> {
    await Promise.all(this.claims);
    await this.runs.finish();
  }

  private awaitNextSecond(): void {
    // A timeout can end a millisecond early.
    const timeout = setTimeout(() => void this.beat(), SECOND + 2 - (Date.now() % SECOND));
    this.scheduler.addTimeout(BEAT, timeout);
  }

  private async beat(): Promise<void> {
    this.scheduler.deleteTimeout(BEAT);
    this.awaitNextSecond();
    // A tick is never retried, so none is spent on a router in this process that is still starting.
    if (this.alarms.size > 0 && !this.ready) this.ready = (await this.health.missing()).length === 0;
    if (!this.ready) return;
    const now = Date.now();
    for (const [name, { dueAt }] of this.alarms) if (dueAt <= now) this.due.add(name);
    this.startClaims();
  }

  private startClaims(): void {
    for (const name of this.due) {
      if (this.claims.size >= CLAIMS_AT_ONCE || this.health.stopping) return;
      this.due.delete(name);
      const claim = this.claim(name).finally(() => {
        this.claims.delete(claim);
        this.startClaims();
      });
      this.claims.add(claim);
    }
  }

  private async claim(name: string): Promise<void> {
    const alarm = this.alarms.get(name);
    if (!alarm) return;
    alarm.dueAt = alarm.schedule.next(Date.now());
    try {
      await this.runs.fireDue(name);
    } catch (error) {
      alarm.dueAt = 0;
      if (!hasCode(error, 'not_found', 'store_unavailable'))
        this.log.warn(`The timer "${name}" is held up: ${messageOf(error)}`);
    }
  }
}
