import { expect, test } from '@jest/globals';
import { pass } from '../../../../test/support/pool-manager/harness.js';
import { startTeams } from '../../../../test/support/pool-manager/teams.js';
import { Trials } from '../instances/trials.js';

async function withQuota(instances: number) {
  const teams = await startTeams();
  await teams.setQuota('team', instances);
  return { ...teams, peak: teams.watchPeak('team') };
}

const namingQuota = { code: 'quota_exceeded', message: expect.stringContaining('quota.instances is ') };

test('the quota holds over all functions and pools, for minInstances and for load, and binds no other namespace', async () => {
  const { pm, keepBusy, peak } = await withQuota(3);
  pm.controller.putEnvironment('other');
  await pm.deploy('warm.team', { minInstances: 5, environment: { name: 'other' } });
  await pm.deploy('warm.free', { minInstances: 5 });
  await pass(2000);
  const busy = await pm.deploy('busy.team', { requestsPerInstance: 1 });
  await pm.lookUp(busy);
  keepBusy(busy, 50);
  await pass(30_000);
  expect([peak(), pm.instances('warm.free').length]).toEqual([3, 5]);
  expect(pm.log('busy.team')).toEqual([namingQuota.message]);
});

test.each([0, 1])('a cold function takes the place of an idle instance, with minInstances %d', async (minInstances) => {
  const { pm, peak, expectServed } = await withQuota(1);
  pm.controller.putEnvironment('other', { pool: { min: 0 } });
  await pm.lookUp(await pm.deploy('idle.team', { minInstances }));
  await expectServed(await pm.deploy('cold.team', { environment: { name: 'other' } }), 1000);
  await pass(10_000);
  expect([peak(), pm.instances('idle.team').length]).toEqual([1, minInstances]);
});

test('a burst of cold functions is served in turn', async () => {
  const { pm, peak } = await withQuota(1);
  const refs = Array.from({ length: 20 }, (_, n) => pm.controller.putFunction(`f${n}.team`));
  await pass(200);
  const served = Promise.allSettled(refs.map((ref) => pm.lookups.lookup(ref)));
  await pass(20_000);
  expect((await served).filter(({ status }) => status === 'rejected')).toEqual([]);
  expect(peak()).toBe(1);
});

test('while every instance is busy, a cold call is refused soon, each time', async () => {
  const { pm, keepBusy, expectServed } = await withQuota(1);
  const [busy, cold] = [await pm.deploy('busy.team'), await pm.deploy('cold.team')];
  const instance = await pm.lookUp(busy);
  const finish = keepBusy(busy);
  for (let call = 0; call < 4; call++) {
    const start = performance.now();
    expect(await pm.lookUp(cold)).toMatchObject(namingQuota);
    expect(performance.now() - start).toBeLessThan(3500);
  }
  expect(pm.instances('busy.team')).toMatchObject([{ id: instance, state: 'serving' }]);
  expect(pm.log('cold.team')).toContainEqual(namingQuota.message);
  finish();
  await expectServed(cold, 1000);
});

test('lowering the quota takes effect, and so does raising it', async () => {
  const { pm, setQuota } = await withQuota(9);
  await pm.deploy('large.team', { minInstances: 4 });
  await pm.deploy('small.team', { minInstances: 1 });
  const counts = async () => {
    await pass(3000);
    return ['large.team', 'small.team'].map((key) => pm.instances(key).length);
  };
  expect(await counts()).toEqual([4, 1]);
  await setQuota('team', 2);
  expect(await counts()).toEqual([1, 1]);
  await setQuota('team', 0);
  expect(await counts()).toEqual([0, 0]);
  await setQuota('team', 9);
  expect(await counts()).toEqual([4, 1]);
});

test('a quota of 0 refuses calls, deploys and trials at once', async () => {
  const { pm } = await withQuota(0);
  const ref = await pm.deploy('f.team');
  await expect(pm.lookups.lookup(ref)).rejects.toMatchObject(namingQuota);
  await expect(pm.app.get(Trials).run({ ...ref, trial: 'values' })).rejects.toMatchObject(namingQuota);
  pm.controller.putPending('f.team', 'verify');
  await pass(100);
  expect(pm.controller.reports).toMatchObject([{ error: namingQuota.message }]);
});
