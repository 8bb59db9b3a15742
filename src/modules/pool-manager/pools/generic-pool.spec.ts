import { afterEach, beforeEach, expect, jest, test } from '@jest/globals';
import { FakeBackend, START_MS } from '../../../../test/support/pool-manager/fake-backend.js';
import { verifyTicket } from '../../../api/protocol/ticket.js';
import { ticketKey } from '../../platform/auth/role-keys.js';
import { GenericPool } from './generic-pool.js';

const environment = (fields = {}): any => ({
  ...{ metadata: { name: 'node' }, runtime: 'node', env: {}, pool: { min: 2, max: 6, idleSeconds: 60 }, ...fields },
});

let backend: FakeBackend;
let pool: GenericPool;
let taken: string[];

function pass(ms: number) {
  for (let passed = 0; passed < ms; passed += START_MS) {
    pool.tick(performance.now());
    pool.serveClaims();
    pool.resize(pool.request().size);
    jest.advanceTimersByTime(START_MS);
  }
}

function claim(uid: string, fields = {}) {
  const take = ({ id }) => {
    taken.push(uid);
    void pool.specialize(id, { name: 'f', uid }, 'none');
  };
  pool.claim(uid, { namespace: 'default', count: 1, urgent: true, held: 0, take, ...fields });
}

const KEY = ticketKey({ token: 'key', roleToken: undefined });

function makePool(config = {}) {
  backend = new FakeBackend();
  const defaults = { token: 'key', backend: 'process', scaleDownDelay: 10, loadTimeout: 60 };
  pool = new GenericPool({ name: 'node' }, backend as any, { ...defaults, ...config } as any, {
    admitted: ({ count }) => count,
    heldBy: () => 0,
  });
  backend.observer = { ready: (instance) => pool.add(instance), gone: (id) => pool.remove(id) };
  pool.configure(environment());
  taken = [];
}

beforeEach(() => {
  jest.useFakeTimers();
  makePool();
});
afterEach(() => void jest.useRealTimers());

test('starts nothing until it is used, and then fills to its minimum', () => {
  pass(1000);
  expect(backend.pools.size).toBe(0);
  pool.touch();
  pass(200);
  expect(pool.info).toEqual({ ready: 2, desired: 2 });
});

test('serves a claim before returning, with a ticket for that instance and version alone', () => {
  pool.touch();
  pass(200);
  claim('v1');
  const [{ id, ticket }] = backend.orders;
  expect(verifyTicket(ticket, KEY)).toMatchObject({ purpose: 'run', instance: id, name: 'f', uid: 'v1' });
  expect(pool.info.ready).toBe(1);
});

test('an empty pool makes claims wait, and serves the neediest first', () => {
  claim('warm-up', { urgent: false });
  claim('hog', { count: 2, held: 1 });
  claim('first');
  claim('gave-up');
  pool.withdraw('gave-up');
  expect(taken).toEqual([]);
  pass(300);
  expect(taken).toEqual(['first', 'hog', 'hog', 'warm-up']);
  expect(new Set(backend.orders.map(({ id }) => id)).size).toBe(4);
});

test('grows with the rate of claims up to its maximum, and shrinks again', () => {
  claim('v1', { count: 30 });
  pass(2000);
  expect(taken).toHaveLength(30);
  expect(pool.info).toEqual({ ready: 6, desired: 6 });
  pass(13_000);
  expect(pool.info).toEqual({ ready: 2, desired: 2 });
});

test('starts nothing for later demand until a burst beyond its maximum has been served', () => {
  claim('v1', { count: 9 });
  pass(START_MS);
  expect(taken).toHaveLength(6);
  pool.resize(pool.request().size);
  expect(backend.pools.get('node').awaited).toBe(3);
  pass(500);
  expect(taken).toHaveLength(9);
  expect(pool.info).toEqual({ ready: 6, desired: 6 });
});

test('starts the instances that calls wait for, and refills only once they are served', () => {
  pool.configure(environment({ pool: { min: 3, max: 20, idleSeconds: 60 } }));
  claim('a');
  claim('b');
  pool.resize(pool.request().size);
  expect(backend.instances.size).toBe(2);
  pass(300);
  expect(taken).toEqual(['a', 'b']);
  expect(pool.info.ready).toBe(3);
});

test('refills although a steady stream of calls keeps some waiting', () => {
  pool.configure(environment({ pool: { min: 3, max: 20, idleSeconds: 60 } }));
  const servedAtOnce = Array.from({ length: 40 }, (_, index) => {
    claim(`v${index}`);
    const served = taken.includes(`v${index}`);
    pool.tick(performance.now());
    pool.resize(pool.request().size);
    jest.advanceTimersByTime(START_MS * 0.6);
    return served;
  });
  expect(servedAtOnce.slice(-10)).toEqual(Array(10).fill(true));
});

test('on Kubernetes, stays large enough for its last burst for 15 minutes, within its maximum', () => {
  makePool({ backend: 'kubernetes' });
  pool.configure(environment({ pool: { min: 2, max: 8, idleSeconds: 3600 } }));
  claim('v1', { count: 5 });
  pass(14 * 60_000);
  expect(pool.info).toEqual({ ready: 5, desired: 5 });
  claim('v2', { count: 12 });
  pass(14 * 60_000);
  expect(pool.info).toEqual({ ready: 8, desired: 8 });
  pass(2 * 60_000);
  expect(pool.info).toEqual({ ready: 2, desired: 2 });
});

test('does not take a roll for a burst', () => {
  makePool({ burstMemory: 900 });
  claim('roll', { count: 6, urgent: false });
  pass(20_000);
  expect(taken).toHaveLength(6);
  expect(pool.info).toEqual({ ready: 2, desired: 2 });
});

test('keeps its minimum for cold calls while it serves rolls and minInstances', () => {
  pool.touch();
  pass(200);
  claim('roll', { count: 20, urgent: false });
  for (let step = 0; step < 10; step++) {
    expect(pool.info.ready).toBeGreaterThanOrEqual(2);
    pass(START_MS);
  }
  expect(taken).toHaveLength(20);
});

test('a pool that may not grow gives a roll one instance at a time', () => {
  pool.configure(environment({ pool: { min: 3, max: 3, idleSeconds: 60 } }));
  pool.touch();
  pass(200);
  claim('roll', { count: 4, urgent: false });
  pass(START_MS);
  claim('roll', { count: 4, urgent: false });
  expect({ taken, ready: pool.info.ready }).toEqual({ taken: ['roll'], ready: 2 });
  pass(500);
  expect(taken).toHaveLength(4);
});

test('is reaped when idle, and comes back with the next claim', () => {
  pool.touch();
  pass(60_200);
  expect(pool.info).toEqual({ ready: 0, desired: 0 });
  expect(backend.instances.size).toBe(0);
  claim('v1');
  pass(200);
  expect(taken).toEqual(['v1']);
});

test('hands out no instance of an earlier environment', () => {
  pool.touch();
  pass(200);
  // A real backend takes a while to end them.
  backend.observer.gone = () => {};
  pool.configure(environment({ env: { A: '2' } }));
  claim('v1');
  expect(taken).toEqual([]);
  pass(200);
  expect(backend.instances.get(backend.orders[0].id).template).toBe('{"A":"2"}');
});

test('says why an environment cannot be run, until it is mended', () => {
  pool.configure(environment({ runtime: undefined }));
  expect(pool.unusable).toMatchObject({ code: 'function_load_failed', message: 'It needs a container.' });
  expect(pool.info.problem).toBe('It needs a container.');
  pool.configure(environment());
  expect(pool.unusable).toBeUndefined();
});

test('a claim that no call waits for has its turn, although other claims keep the pool empty', () => {
  pool.configure(environment({ pool: { min: 1, max: 1, idleSeconds: 60 } }));
  claim('calls', { count: 1000 });
  claim('roll', { urgent: false, held: 1, count: 1000 });
  pass(11_000);
  expect(taken.filter((uid) => uid === 'roll')).toHaveLength(2);
  expect(taken.length).toBeGreaterThan(20);
});

test('names a trial in the ticket, and blames the code for a load that outlasts the timeout', async () => {
  pool.touch();
  pass(500);
  backend.load = () => new Promise(() => {});
  const [id] = backend.instances.keys();
  const load = pool.specialize(id, { name: 'f', uid: 'u' }, 'trial', { trial: 'values-1' });
  expect(verifyTicket(backend.orders[0].ticket, KEY)).toMatchObject({ name: 'f', uid: 'u', trial: 'values-1' });
  jest.advanceTimersByTime(60_000);
  await expect(load).rejects.toMatchObject({ code: 'function_load_failed', message: expect.stringContaining('60 s') });
});
