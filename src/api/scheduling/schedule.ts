import { Cron } from 'croner';
import { messageOf } from '../errors.js';
import { changeBetween, SECOND, type Zone, zoneNamed } from './time-zone.js';

const HOUR = 3600 * SECOND;
/** No zone turns its clocks back by as much. */
const LONGEST_SETBACK = 3 * HOUR;

const FORMS = 'five fields, six with seconds first, or a name such as @daily';

/** Matches times on a wall clock, which it takes for UTC. Its errors complete the sentence "The field ...". */
function parseCron(text: string): Cron {
  // The library would take text with a colon for a date, and a seventh field for years.
  if (!/^(@[a-z]+|[^\s:]+(\s+[^\s:]+){4,5})$/i.test(text.trim())) throw new Error(`must have ${FORMS}`);
  try {
    return new Cron(text.trim(), { utcOffset: 0, sloppyRanges: true });
  } catch (error) {
    const reason = text.includes('@')
      ? `must have ${FORMS}`
      : messageOf(error).replace(/^CronPattern: /, 'is not a schedule: ');
    throw new Error(reason, { cause: error });
  }
}

export function checkCron(text: string): void {
  if (!parseCron(text).nextRun()) throw new Error('names a date that never comes');
}

/**
 * The ticks of a cron expression in a time zone. One that fires in every hour follows real time through a change of the
 * clocks. Any other fires once for a time of day: at the change if that time is skipped, and on its first pass if it
 * is repeated.
 */
export class Schedule {
  private readonly cron: Cron;
  private readonly zone: Zone;

  constructor({ cron, timezone }: { cron: string; timezone: string }) {
    this.cron = parseCron(cron);
    this.zone = zoneNamed(timezone);
  }

  /** The first tick after an instant, or Infinity. */
  next(after: number): number {
    let from = Math.floor(after / SECOND) * SECOND;
    let offset = this.zone(from);
    for (;;) {
      const wallTime = this.nextWallTime(from + offset);
      if (wallTime === Infinity) return Infinity;
      const tick = wallTime - offset;
      if (this.zone(tick) === offset) {
        const repeatEnds = this.endOfRepeat(tick);
        if (repeatEnds === undefined || this.isHourly(wallTime)) return tick;
        from = repeatEnds - SECOND;
      } else {
        const change = changeBetween(this.zone, this.zone(from) === offset ? from : from + SECOND, tick);
        offset = this.zone(change);
        if (wallTime < change + offset && !this.isHourly(wallTime)) return change;
        from = change - SECOND;
      }
    }
  }

  upcoming(after: number, count: number): number[] {
    const tick = count > 0 ? this.next(after) : Infinity;
    return tick === Infinity ? [] : [tick, ...this.upcoming(tick, count - 1)];
  }

  private nextWallTime(after: number): number {
    return this.cron.nextRun(new Date(after))?.getTime() ?? Infinity;
  }

  /** Whether it also fires in each other hour of a tick's day. */
  private isHourly(wallTime: number): boolean {
    const first = wallTime - new Date(wallTime).getUTCHours() * HOUR;
    return Array.from({ length: 24 }, (_, hour) => first + hour * HOUR).every(
      (time) => this.nextWallTime(time - SECOND) === time,
    );
  }

  /** If the clocks were turned back and now show a time for the second time: when that stops. */
  private endOfRepeat(instant: number): number | undefined {
    const setback = this.zone(instant - LONGEST_SETBACK) - this.zone(instant);
    if (setback <= 0) return undefined;
    const end = changeBetween(this.zone, instant - LONGEST_SETBACK, instant) + setback;
    return instant < end ? end : undefined;
  }
}
