import { describe, expect, test } from '@jest/globals';
import fc from 'fast-check';
import { allocate, inFairOrder } from './allocation.js';
import { chooseEvictions, chooseToWrapUp } from './eviction.js';
import { poolDemand, poolSize } from './pool-scaling.js';

const need = (fields = {}) => ({ urgent: true, held: 0, since: 0, namespace: 'a', namespaceHeld: 0, ...fields });

describe('pool size', () => {
  test.each([
    ['rests at min', { recentClaims: 2, ready: 1, waiting: 0 }, 3],
    ['follows the rate of claims', { recentClaims: 8, ready: 1, waiting: 0 }, 8],
    ['grows faster when it ran dry', { recentClaims: 8, ready: 0, waiting: 2 }, 14],
    ['stops at max', { recentClaims: 8, ready: 0, waiting: 90 }, 20],
  ])('%s', (_title, demand, expected) => {
    expect(poolSize({ min: 3, max: 20 }, poolDemand(demand), demand.waiting)).toBe(expected);
  });

  test('a pool that keeps nothing still serves claims', () => {
    expect([0, 4].map((waiting) => poolSize({ min: 0, max: 0 }, 9, waiting))).toEqual([0, 1]);
  });
});

describe('allocate', () => {
  test('scarce room goes to the function that has least, whatever its pool', () => {
    const more = [need({ held: 3 }), need({ held: 4 })];
    const requests = [
      { size: 5, needs: more },
      { size: 3, needs: [] },
      { size: 3, needs: [need({ since: 9 })] },
    ];
    expect(allocate(1, requests, 9)).toMatchObject({ sizes: [0, 0, 1], unmet: more });
  });

  test('all the room is used, and no more, and no pool gets more than it asked for', () => {
    const request = fc.tuple(fc.nat(6), fc.nat(6)).map(([a, b]) => ({ size: a + b, needs: Array(a).fill(need()) }));
    const sum = (numbers: number[]) => numbers.reduce((a, b) => a + b, 0);
    const check = (room: number, requests: any[]) => {
      const { sizes, unmet } = allocate(room, requests, 0);
      expect(sum(sizes)).toBe(Math.min(room, sum(requests.map(({ size }) => size))));
      expect(sizes.every((size, index) => size <= requests[index].size)).toBe(true);
      expect(unmet).toHaveLength(Math.max(0, sum(requests.map(({ needs }) => needs.length)) - room));
    };
    fc.assert(fc.property(fc.oneof(fc.nat(30), fc.constant(Infinity)), fc.array(request), check), { seed: 1 });
  });
});

describe('chooseEvictions', () => {
  const of = (owner: string, idleMs?: number, fields = {}) => ({
    ...{ owner, namespace: 'a', idleMs, ageMs: 60_000, kept: false, outdated: false, ...fields },
  });
  const choose = (needs, candidates, { now = 0, ...leaving }: any = {}) =>
    chooseEvictions(inFairOrder(needs, now), candidates, { quiet: 0, busy: 0, ...leaving }, now).map(
      ({ owner }) => owner,
    );

  test('takes the longest idle, and minInstances only when nothing else is quiet', () => {
    const all = [of('a', 2000), of('kept', 99_000, { kept: true }), of('b', 9000), of('busy')];
    expect(choose([need(), need(), need(), need()], all)).toEqual(['b', 'a', 'kept']);
  });

  test('counts the room that is about to come free', () => {
    expect(choose([need(), need()], [of('a', 9000), of('b', 8000)], { quiet: 1 })).toEqual(['a']);
    expect(choose([need()], [of('hog'), of('hog')], { busy: 1 })).toEqual([]);
  });

  test('spares an instance that has only just loaded', () => {
    expect(choose([need()], [of('a', 9000, { ageMs: 10 })])).toEqual([]);
  });

  test('takes from the function that has most, but only toward an even share', () => {
    const all = [of('a'), of('hog'), of('hog'), of('hog'), of('hog')];
    expect(choose([need({ held: 1 }), need({ held: 2 })], all)).toEqual(['hog']);
  });

  test("a second instance does not displace another function's only one that was just used", () => {
    expect(choose([need({ held: 1 })], [of('a', 2000)])).toEqual([]);
  });

  test('when all are busy, a function with none gets a turn after a while', () => {
    const all = [of('newer', undefined, { ageMs: 6000 }), of('older')];
    expect(choose([need()], all, { now: 4999 })).toEqual([]);
    expect(choose([need()], all, { now: 5000 })).toEqual(['older']);
  });

  test('a roll that finds no room ends the outdated instance first', () => {
    const all = [of('a'), of('old', undefined, { outdated: true })];
    expect(choose([need({ urgent: false, held: 1 })], all, { now: 5000 })).toEqual(['old']);
  });
});

test.each([
  ['nothing at first', { urgent: true, held: 0, since: -4000 }, [true, false], []],
  ['an instance with no call after a turn', { urgent: true, held: 1, since: -5000 }, [false, true], [true]],
  ['streams after half of the wait', { urgent: true, held: 0, since: -30_000 }, [false, false], [false]],
  ['no stream for a second instance', { urgent: true, held: 1, since: -50_000 }, [false], []],
  ['nothing for a roll', { urgent: false, held: 0, since: -50_000 }, [true], []],
])('a need wraps up %s', (_, need, quiet, chosen) => {
  const draining = quiet.map((one) => ({ quiet: one, since: 0 }));
  expect(chooseToWrapUp([need], draining, 60_000, 0).map((one) => one.quiet)).toEqual(chosen);
});
