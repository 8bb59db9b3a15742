import { expect, it } from '@jest/globals';
import fc from 'fast-check';
import {
  claimTicks,
  EMPTY_LOG,
  KEPT_RUNS,
  LEASE_MS,
  MAX_OVERLAPPING,
  type RunLog,
  withLeases,
  withResult,
} from './run-log.js';

const START = Date.parse('2026-01-01T00:00:00Z');
const at = (seconds: number) => START + seconds * 1000;
const timer = (cron: string, fields = {}): any => ({
  metadata: { createdAt: new Date(START).toISOString() },
  cron,
  timezone: 'UTC',
  ...fields,
});
const EVERY_SECOND = '* * * * * *';
const summary = (log?: RunLog) =>
  log?.runs.map((run) => `${(Date.parse(run.scheduledAt) - START) / 1000} ${run.outcome}`);
const succeed = (log: RunLog) => withResult(log, { ...log.runs[0], outcome: 'succeeded' });

it('claims a tick once, and none that is early, suspended or older than the timer', () => {
  const hourly = timer('@hourly');
  expect(claimTicks(EMPTY_LOG, hourly, 'a', at(3599.9))).toBeUndefined();
  expect(claimTicks(EMPTY_LOG, { ...hourly, suspended: true }, 'a', at(3600))).toBeUndefined();
  const log = claimTicks(EMPTY_LOG, hourly, 'a', at(3600))!;
  expect(summary(log)).toEqual(['3600 running']);
  expect(claimTicks(succeed(log), hourly, 'b', at(3601))).toBeUndefined();
});

it('fires up to a minute late, and only the newest of several ticks', () => {
  expect(summary(claimTicks(EMPTY_LOG, timer('@hourly'), 'a', at(3659)))).toEqual(['3600 running']);
  expect(summary(claimTicks(EMPTY_LOG, timer(EVERY_SECOND), 'a', at(1e7)))).toEqual(['10000000 running', '1 skipped']);
  const missed = claimTicks(EMPTY_LOG, timer('@hourly'), 'a', at(3661))!;
  expect(missed.runs).toMatchObject([{ outcome: 'skipped', error: expect.stringMatching(/^Missed/) }]);
  expect(claimTicks(missed, timer('@hourly'), 'b', at(3662))).toBeUndefined();
  expect(summary(claimTicks(missed, timer('@hourly'), 'b', at(7200)))).toEqual(['7200 running', '3600 skipped']);
});

it.each([
  [false, 1],
  [true, MAX_OVERLAPPING],
])('with allowOverlap %s lets %i run at once, and notes the skipped ticks once', (allowOverlap, running) => {
  let log = EMPTY_LOG;
  for (let second = 1; second <= 50; second++)
    log = claimTicks(log, timer(EVERY_SECOND, { allowOverlap }), `r${second}`, at(second))!;
  expect(log.runs.map(({ outcome }) => outcome)).toEqual(['skipped', ...Array(running).fill('running')]);
});

it('keeps the last runs, and any that still goes on', () => {
  const overlapping = timer(EVERY_SECOND, { allowOverlap: true });
  let log = claimTicks(EMPTY_LOG, overlapping, 'long', at(1))!;
  for (let second = 2; second <= 50; second++) log = succeed(claimTicks(log, overlapping, `r${second}`, at(second))!);
  expect(summary(log)?.slice(KEPT_RUNS - 1)).toEqual(['31 succeeded', '1 running']);
});

it('gives up on a run that no controller vouches for, and still takes its result', () => {
  const log = claimTicks(EMPTY_LOG, timer(EVERY_SECOND), 'a', at(1))!;
  const expiry = at(1) + LEASE_MS;
  expect(summary(withLeases(withLeases(log, new Set(['a']), expiry), new Set(), expiry + 1))).toEqual(['1 running']);
  const lost = withLeases(log, new Set(), expiry);
  expect(summary(lost)).toEqual(['1 unknown']);
  expect(summary(succeed(lost))).toEqual(['1 succeeded']);
});

it('never fires a tick twice, however the clocks of its controllers jump', () => {
  const property = fc.property(
    fc.array(fc.integer({ min: 1000, max: 150_000 }), { minLength: 1, maxLength: 30 }),
    (times) => {
      let log = EMPTY_LOG;
      const fired: number[] = [];
      for (const [index, time] of times.entries()) {
        log = claimTicks(log, timer(EVERY_SECOND), `r${index}`, START + time) ?? log;
        if (log.runs[0].requestId === `r${index}`) fired.push(Date.parse(log.runs[0].scheduledAt));
        log = succeed(log);
      }
      expect(new Set(fired).size).toBe(fired.length);
      expect(fired.at(-1)).toBe(at(Math.floor(Math.max(...times) / 1000)));
    },
  );
  fc.assert(property, { seed: 1, numRuns: 50 });
});
