import { expect, test } from '@jest/globals';
import { Durations } from './durations.js';

const of = (...values: number[]) => {
  const durations = new Durations();
  for (const ms of values) durations.add(ms);
  return durations;
};

test('any duration from a tenth of a millisecond to an hour comes back within 2.5%', () => {
  for (let ms = 0.1; ms < 3_600_000; ms *= 1.013)
    expect(Math.abs(of(ms).percentile(0.5)! / ms - 1)).toBeLessThan(0.025);
});

test('counts from two routers give the percentiles of all their calls', () => {
  const all = of(1063, 115);
  all.merge(JSON.parse(JSON.stringify(of(274).toList())));
  expect(all.percentile(0.5)! / 274).toBeCloseTo(1, 1);
  expect(all.percentile(0.95)! / 1063).toBeCloseTo(1, 1);
  expect(of().percentile(0.5)).toBeUndefined();
});
