import { expect, test } from '@jest/globals';
import { eventually } from '../../../../test/support/wait.mjs';
import { FunctionCatalog } from './function-catalog.js';

const version = (uid: string, liveUid?: string): any => ({ metadata: { name: 'f', uid }, liveUid });
const canary = (state: string, weight: number, calls = 0): any => ({
  metadata: { name: 'c' },
  function: { name: 'f', uid: 'new' },
  status: { state, weight, calls },
});
const pinning = (uid: string): any => ({
  kind: 'httptrigger',
  after: { metadata: { name: 't' }, function: { name: 'f', uid } },
});

function setUp() {
  const controller = {
    up: true,
    asked: [] as string[],
    async get(_kind, _name, uid) {
      this.asked.push(uid);
      if (!this.up) throw new Error('down');
      return version(uid);
    },
  };
  const catalog = new FunctionCatalog(controller as any);
  catalog.setFunction({ name: 'f' }, version('old', 'old'));
  const next = (uid?: string) => (catalog.resolve({ name: 'f', uid }) as any).uid;
  return { controller, catalog, next };
}

test('a function with no live version is not ready', () => {
  const { catalog, next } = setUp();
  catalog.setFunction({ name: 'f' }, version('pending'));
  expect(next).toThrow(expect.objectContaining({ code: 'function_not_ready' }));
});

test('a pinned version is served from memory after it has stopped being live', () => {
  const { catalog, controller, next } = setUp();
  catalog.versions.repin(pinning('old'));
  catalog.setFunction({ name: 'f' }, version('new', 'new'));
  expect([next('old'), next()]).toEqual(['old', 'new']);
  expect(controller.asked).toEqual([]);
});

test('a prefetch that failed is made up for, and calls share one fetch', async () => {
  const { catalog, controller, next } = setUp();
  controller.up = false;
  catalog.versions.repin(pinning('older'));
  await expect(catalog.resolve({ name: 'f', uid: 'older' })).rejects.toThrow('down');
  controller.up = true;
  await eventually(async () => {
    await catalog.versions.prefetch();
    expect(catalog.versions.get({ name: 'f', uid: 'older' })).toBeDefined();
  });
  expect(next('older')).toBe('older');
  expect(controller.asked).toEqual(['older', 'older']);
});

test('a running canary takes its exact share, however often its counts change', async () => {
  const { catalog, next } = setUp();
  await catalog.versions.fetch({ name: 'f', uid: 'new' });
  catalog.setCanary(undefined, canary('running', 5));
  const uids = Array.from({ length: 100 }, (_, calls) => {
    catalog.setCanary(canary('running', 5), canary('running', 5, calls));
    return next();
  });
  expect(uids.filter((uid) => uid === 'new')).toHaveLength(5);
  expect(new Set(Array.from({ length: 40 }, () => next('old')))).toEqual(new Set(['old']));
});

test('a canary that stops takes no more calls, and its waiting ones are told', async () => {
  const { catalog, next } = setUp();
  await catalog.versions.fetch({ name: 'f', uid: 'new' });
  catalog.setCanary(undefined, canary('running', 100));
  expect(next()).toBe('new');
  const heard: boolean[] = [];
  catalog.on('change', ({ name }) => heard.push(catalog.stillServes({ name }, { name, uid: 'new' })));
  catalog.setCanary(canary('running', 100), canary('rolled_back', 100));
  expect([next(), heard]).toEqual(['old', [false]]);
});
