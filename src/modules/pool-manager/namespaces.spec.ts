import { describe, expect, test } from '@jest/globals';
import { pass } from '../../../test/support/pool-manager/harness.js';
import { startTeams } from '../../../test/support/pool-manager/teams.js';
import { BuildQueue } from './builds/build-queue.js';
import { Catalog } from './catalog/catalog.js';
import { NO_NODE } from './pools/pool-problems.js';
import { PoolStatus } from './scaling/pool-status.js';
import { FunctionStatistics } from './stats/function-statistics.js';

describe('with no quota', () => {
  test('a lone namespace uses all of the capacity, and leaves some as soon as another has a function', async () => {
    const { pm } = await startTeams({ capacity: 8 });
    await pm.deploy('f.large', { minInstances: 20 });
    await pass(30_000);
    expect(pm.instances('f.large')).toHaveLength(8);
    await pm.deploy('f.small');
    await pass(1000);
    expect(pm.instances('f.large')).toHaveLength(7);
  });

  test("one namespace's long calls leave room for another's cold call", async () => {
    const { pm, router, expectServed } = await startTeams({ capacity: 4 });
    const [hog, other] = [await pm.deploy('f.large', { requestsPerInstance: 1 }), await pm.deploy('f.small')];
    await pm.lookUp(hog);
    router.has(hog, { queued: 100 });
    await pass(2000);
    router.has(hog, { queued: 100, inFlight: Object.fromEntries(pm.instances('f.large').map(({ id }) => [id, 1])) });
    await expectServed(other, 100);
  });

  test.each([
    ['calls', { requestsPerInstance: 1 }, 50],
    ['minInstances', { minInstances: 20 }, 0],
  ])(
    'a namespace that has the capacity for its %s gives up half, and then nothing moves',
    async (_, fields, queued) => {
      const { pm, keepBusy } = await startTeams({ capacity: 8 });
      const held = (...keys: string[]) => keys.flatMap(pm.instances).length;
      for (const key of ['a.large', 'b.large', 'c.large', 'f.small']) {
        const ref = await pm.deploy(key, fields);
        await pm.lookUp(ref);
        keepBusy(ref, queued);
        await pass(5000);
      }
      await pass(40_000);
      expect([held('a.large', 'b.large', 'c.large'), held('f.small')]).toEqual([4, 4]);
      const starts = pm.backend.orders.length;
      await pass(30_000);
      expect([pm.backend.orders.length, pm.backend.mostInstances]).toEqual([starts, 8]);
    },
  );

  test("a large namespace's calls leave another's minInstances alone", async () => {
    const { pm, keepBusy } = await startTeams({ capacity: 4 });
    await pm.deploy('warm.small', { minInstances: 1 });
    await pass(1000);
    const warm = pm.instances('warm.small');
    for (let n = 0; n < 8; n++) {
      const ref = await pm.deploy(`f${n}.large`);
      expect(await pm.lookUp(ref)).toMatch(/^i\d+$/);
      keepBusy(ref);
    }
    expect([warm.length, pm.instances('warm.small')]).toEqual([1, warm]);
  });

  test("a cold call does not queue behind another namespace's burst", async () => {
    const { pm } = await startTeams();
    const refs = [...Array.from({ length: 60 }, (_, n) => `f${n}.large`), 'f.small'].map((key) =>
      pm.controller.putFunction(key),
    );
    await pass(200);
    for (const ref of refs) void pm.lookups.lookup(ref);
    await pass(5000);
    expect(pm.backend.orders.findIndex(({ namespace }) => namespace === 'small')).toBe(3);
  });

  test('on a full cluster, the larger namespace makes room', async () => {
    const { pm } = await startTeams();
    await pm.deploy('f.large', { minInstances: 4 });
    await pass(3000);
    pm.backend.works = false;
    pm.controller.putEnvironment('other');
    const ref = await pm.deploy('f.small', { environment: { name: 'other' } });
    pm.backend.observer.poolProblem({ name: 'other' }, `${NO_NODE}: 0/1 nodes are available: 1 Insufficient memory.`);
    void pm.lookups.lookup(ref);
    await pass(6000);
    expect(pm.backend.ended).toHaveLength(1);
  });

  test("builds take turns, and hanging ones hold up only their own namespace's", async () => {
    const { pm } = await startTeams();
    setInterval(() => pm.app.get(BuildQueue).refresh(), 3000);
    const started = () => pm.backend.builds.map(({ order }) => order.namespace);
    for (const key of ['a.large', 'b.large', 'c.large', 'd.large']) pm.controller.putPending(key, 'build');
    await pass(10);
    for (const key of ['a.small', 'a.third']) pm.controller.putPending(key, 'build');
    await pass(10);
    pm.backend.builds[0].resolve();
    await pass(10);
    expect(started()).toEqual(['large', 'large', 'small']);
    await pass(60_000);
    expect(started()).toEqual(['large', 'large', 'small', 'third']);
  });
});

describe("an environment's namespaces", () => {
  test('are the only ones that get its instances and builds', async () => {
    const { pm } = await startTeams();
    const old = await pm.deploy('f.team');
    await pm.lookUp(old);
    pm.controller.putEnvironment('node', { namespaces: ['default'] });
    pm.controller.putPending('g.team', 'build');
    await pass(1000);
    const message = 'The environment "node" does not serve the namespace "team".';
    expect(await pm.lookUp(old)).toMatchObject({ code: 'function_load_failed', message });
    expect(pm.controller.reports).toMatchObject([{ error: message }]);
    expect([pm.instances('f.team'), pm.backend.builds, pm.backend.orders.length]).toEqual([[], [], 1]);
  });

  test('are named in its rolls', async () => {
    const { pm } = await startTeams();
    await pm.lookUp(await pm.deploy('f.team'));
    pm.backend.works = false;
    pm.controller.putEnvironment('node', { env: { CHANGED: '1' } });
    await pass(10);
    const { rolls } = await pm.app.get(PoolStatus).of({ namespace: 'default', name: 'node' });
    expect(rolls).toMatchObject([{ namespace: 'team', function: 'f' }]);
  });
});

describe('a new function shows nothing of a deleted one of its name', () => {
  test('while the old instance finishes its calls', async () => {
    const { pm, router } = await startTeams();
    const old = await pm.deploy('f.team');
    const id = await pm.lookUp(old);
    router.has(old, { inFlight: { [id]: 1 }, calls: 1 });
    pm.controller.delete('function', 'f.team');
    const next = await pm.deploy('f.team');
    pm.backend.observer.output(id, { stream: 'stdout', message: 'late' });
    await pass(2000);
    expect(pm.backend.instances.has(id)).toBe(true);
    const { versions } = pm.app.get(FunctionStatistics).of(next);
    expect([pm.instances('f.team'), pm.log('f.team'), versions]).toEqual([[], [], []]);
  });

  test('when the watch has missed the deletion', async () => {
    const { pm } = await startTeams();
    for (const key of ['again.team', 'changed.team'])
      pm.backend.observer.output(await pm.lookUp(await pm.deploy(key)), { stream: 'stdout', message: 'old' });
    pm.controller.lagging = true;
    pm.controller.delete('function', 'again.team');
    for (const key of ['again.team', 'changed.team']) pm.controller.putFunction(key);
    void pm.app.get(Catalog).replica.poll();
    await pass(1000);
    expect([pm.log('again.team'), pm.log('changed.team')]).toEqual([[], ['old']]);
  });
});
