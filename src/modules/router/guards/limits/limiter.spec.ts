import { afterEach, beforeEach, expect, jest, test } from '@jest/globals';
import { LimitRelay } from '../../../pool-manager/routers/limit-relay.js';
import { MAX_WINDOWS } from './limit.js';
import { Limiter } from './limiter.js';

const LATENCY_MS = 2;
const pass = (ms: number) => jest.advanceTimersByTimeAsync(ms);
const routeOf = (name: string, namespace = 'default'): any => ({ key: name, trigger: { metadata: { namespace } } });
const lone = () => new Limiter(() => expect('a message').toBeUndefined() as never);

beforeEach(() => void jest.useFakeTimers());
afterEach(() => void jest.useRealTimers());

/** Joins routers through the real relay, over links that take time. */
async function cluster(count: number, requests: number, perSeconds: number) {
  const relay = new LimitRelay();
  const state = { frozen: false };
  const later = (work: () => unknown) => state.frozen || Boolean(setTimeout(work, LATENCY_MS));
  const routers = Array.from({ length: count }, () => {
    const limiter = new Limiter((message) => later(() => relay.receive(link, JSON.stringify(message))));
    const link = { send: (text: string) => later(() => limiter.exchange.receive(JSON.parse(text))), close() {} };
    const limit = limiter.hold(routeOf('api'), { requests, perSeconds, by: 'route' });
    relay.attach(link);
    return { limiter, call: async () => (await limiter.take(limit, '')) === 0 };
  });
  await pass(50);
  /** Sends calls at each of some steps, and returns how many were let through. */
  async function send(callsOfRouter: number[], steps = 1, stepMs = 1) {
    const calls: Promise<boolean>[] = [];
    for (let step = 0; step < steps; step++) {
      callsOfRouter.forEach((many, at) => calls.push(...Array.from({ length: many }, routers[at].call)));
      await pass(stepMs);
    }
    await pass(1100);
    return (await Promise.all(calls)).filter(Boolean).length;
  }
  return { routers, state, send };
}

test('a lone router lets the limit through at once, and says truly when to come back', async () => {
  const limiter = lone();
  const limit = limiter.hold(routeOf('api'), { requests: 3, perSeconds: 60, by: 'ip' });
  expect(limiter.take(limit, 'a')).toBe(0);
  await pass(20_000);
  expect([1, 2, 3].map(() => limiter.take(limit, 'a'))).toEqual([0, 0, 40_000]);
  expect(limiter.take(limit, 'b')).toBe(0);
  await pass(40_000);
  expect([1, 2].map(() => limiter.take(limit, 'a'))).toEqual([0, 20_000]);
});

test('an edit keeps the counts under the new numbers, and a deletion frees them', async () => {
  const limiter = lone();
  const [before, after] = [routeOf('api'), routeOf('api')];
  limiter.take(limiter.hold(before, { requests: 1, perSeconds: 3600, by: 'ip' }), 'a');
  const limit = limiter.hold(after, { requests: 2, perSeconds: 10, by: 'ip' });
  limiter.release(before);
  expect([1, 2].map(() => limiter.take(limit, 'a'))).toEqual([0, 10_000]);
  limiter.release(after);
  expect(limiter.windows.size).toBe(0);
});

test('a flood of addresses stays within the bound, and neither resets nor starves anyone', async () => {
  const limiter = lone();
  const settings = { requests: 2, perSeconds: 60, by: 'ip' } as const;
  const [flooded, sibling] = ['flooded', 'sibling'].map((name) => limiter.hold(routeOf(name), settings));
  const foreign = limiter.hold(routeOf('foreign', 'shop'), settings);
  for (const limit of [flooded, flooded, sibling, foreign]) limiter.take(limit, 'regular');

  let refused = 0;
  for (let index = 0; index < 2.5 * MAX_WINDOWS; index++) if (limiter.take(flooded, `ip${index}`) !== 0) refused++;
  expect(refused).toBe(0);
  expect(limiter.windows.size).toBeLessThanOrEqual(MAX_WINDOWS);
  expect(limiter.take(flooded, 'regular')).toBe(60_000);
  for (const limit of [sibling, foreign]) expect([1, 2].map(() => limiter.take(limit, 'regular'))).toEqual([0, 60_000]);
  expect([1, 2, 3].map(() => limiter.take(foreign, 'newcomer'))).toEqual([0, 0, 60_000]);

  await pass(60_000);
  limiter.windows.sweep();
  expect(limiter.windows.size).toBe(0);
});

test.each<[number, number[], number, number]>([
  [10, [20, 20, 20], 1, 1],
  [10, [30, 0, 0], 1, 1],
  [10, [1, 1, 1], 20, 500],
  [100, [200, 200, 200, 200, 200], 1, 1],
  [100, [18, 1, 1], 50, 3],
  [5000, [100, 100, 100], 50, 1],
  [5000, [7000, 0, 0], 1, 1],
])('a limit of %d holds for calls in the shares %j, %d times, %d ms apart', async (limit, shares, steps, stepMs) => {
  const passed = await (await cluster(shares.length, limit, 60)).send(shares, steps, stepMs);
  expect(passed).toBeGreaterThanOrEqual(limit);
  expect(passed).toBeLessThanOrEqual(1.2 * limit);
});

test('a short period holds over many periods', async () => {
  const passed = await (await cluster(3, 200, 1)).send([8, 2, 1], 1000, 10);
  expect(passed / 10 / 200).toBeCloseTo(1, 0.7);
});

test('calls that come singly never wait for the pool manager', async () => {
  const { routers } = await cluster(3, 10, 60);
  const [{ limiter }] = routers;
  const limit = limiter.hold(routeOf('api'), { requests: 10, perSeconds: 60, by: 'route' });
  for (let call = 0; call < 10; call++, await pass(50)) expect(limiter.take(limit, '')).toBe(0);
});

test.each(['frozen', 'gone'])('each router keeps to its share while the pool manager is %s', async (fault) => {
  const { routers, state, send } = await cluster(3, 90, 60);
  state.frozen = true;
  if (fault === 'gone') for (const { limiter } of routers) limiter.exchange.disconnected();
  const passed = await send([100, 100, 100]);
  expect(passed).toBeGreaterThanOrEqual(90);
  expect(passed).toBeLessThanOrEqual(108);
});
