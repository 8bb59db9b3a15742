import { expect, test } from '@jest/globals';
import { pass } from '../../../../test/support/pool-manager/harness.js';
import { startTeams } from '../../../../test/support/pool-manager/teams.js';
import { PlatformError } from '../../../api/errors.js';
import { Trials } from '../instances/trials.js';
import { Latch } from '../waiting.js';

/** Fills a quota with one busy instance of each function. */
async function fullOf(keys: string[], fields = {}) {
  const teams = await startTeams();
  const { pm, keepBusy } = teams;
  await teams.setQuota('team', keys.length);
  const peak = teams.watchPeak('team');
  const refs = [];
  for (const key of keys) refs.push(await pm.deploy(key, fields));
  for (const ref of refs) await pm.lookUp(ref);
  const finishers = refs.map((ref) => keepBusy(ref));
  const instances = () => keys.flatMap(pm.instances);
  return { ...teams, peak, refs, finishers, instances, before: instances() };
}

const cannotLoad = () => Promise.reject(new PlatformError('function_load_failed', 'The code is broken.'));

test('a roll whose replacements cannot load leaves the old instances serving, busy or idle', async () => {
  const { pm, finishers, instances, before } = await fullOf(['a.team', 'b.team'], { idleSeconds: 600 });
  finishers[0]();
  pm.backend.load = cannotLoad;
  pm.controller.putEnvironment('node', { env: { CHANGED: '1' } });
  await pass(30_000);
  expect(instances().filter(({ state }) => state === 'serving')).toEqual(before);
  for (const key of ['a.team', 'b.team']) expect(pm.log(key)).toContain('Failed to load: The code is broken.');
});

test.each([0, 50])('a roll replaces one instance at a time, with %d calls queued', async (queued) => {
  const keys = ['a.team', 'b.team', 'c.team'];
  const { pm, keepBusy, peak, refs, finishers, instances, before } = await fullOf(keys, { requestsPerInstance: 1 });
  finishers[0]();
  keepBusy(refs[0], queued);
  pm.controller.putEnvironment('node', { env: { CHANGED: '1' } });
  for (let step = 0; step < 200; step++) {
    await pass(50);
    for (const key of keys) expect(pm.states(key)).toContain('serving');
  }
  expect(instances().map(({ id }) => before.some((old) => old.id === id))).toEqual([false, false, false]);
  expect(peak()).toBe(4);
});

test("a secret's trial and a deploy that fails displace no instance", async () => {
  const { pm, refs, instances, before } = await fullOf(['f.team']);
  const trial = pm.app.get(Trials).run({ ...refs[0], trial: 'values' });
  await pass(10_000);
  await trial;
  pm.backend.load = cannotLoad;
  pm.controller.putPending('f.team', 'verify');
  await pass(10_000);
  expect(pm.controller.reports).toMatchObject([{ error: 'The code is broken.' }]);
  expect(instances()).toEqual(before);
});

test.each(['verified', 'unverified'])(
  'a deploy that is %s serves at once beside a long call of the old version',
  async (kind) => {
    const { pm, router, peak, refs, finishers, before, expectServed } = await fullOf(['f.team'], {
      timeoutSeconds: 600,
    });
    finishers[0]();
    router.has(refs[0], { inFlight: { [before[0].id]: 1 } });
    const answered = new Latch();
    pm.backend.end = (id) => answered.opened.then(() => pm.backend.kill(id));
    const next =
      kind === 'verified' ? pm.controller.putPending('f.team', 'verify') : pm.controller.putFunction('f.team');
    await pass(1000);
    await expectServed(next, 1000);
    router.has(refs[0], {});
    answered.open();
    await pass(5000);
    expect([pm.instances('f.team').map(({ uid }) => uid), peak()]).toEqual([[next.uid], 2]);
  },
);

test('new functions are verified beside a busy one, and the quota holds again afterwards', async () => {
  const { pm, peak, instances, before } = await fullOf(['busy.team']);
  const added = ['a.team', 'b.team', 'c.team'];
  for (const key of added) pm.controller.putPending(key, 'verify');
  await pass(15_000);
  expect(pm.controller.reports).toMatchObject(added.map(() => ({ error: undefined })));
  expect([instances(), added.flatMap(pm.instances), peak()]).toEqual([before, [], 2]);
});

test('a roll does not take the last place that is kept for other namespaces', async () => {
  const { pm, watchPeak } = await startTeams({ capacity: 4 });
  await pm.deploy('f.small');
  const peak = watchPeak('large');
  await pm.deploy('f.large', { minInstances: 3 });
  await pass(5000);
  const before = pm.instances('f.large');
  pm.controller.putEnvironment('node', { env: { CHANGED: '1' } });
  await pass(60_000);
  expect(pm.instances('f.large').filter(({ id }) => before.every((old) => old.id !== id))).toHaveLength(3);
  expect(peak()).toBe(3);
});

test('a roll whose environment starts no instance holds up no other roll', async () => {
  const { pm, setQuota } = await startTeams();
  await setQuota('team', 2);
  pm.controller.putEnvironment('other');
  pm.controller.put('secret', 's.team', {});
  await pm.deploy('stuck.team', { minInstances: 1, environment: { name: 'other' } });
  await pm.deploy('f.team', { minInstances: 1, secrets: ['s'] });
  await pass(3000);
  const [stuck, old] = ['stuck.team', 'f.team'].flatMap(pm.instances);
  pm.backend.works = false;
  pm.controller.putEnvironment('other', { env: { CHANGED: '1' } });
  await pass(1000);
  pm.backend.observer.poolProblem({ name: 'other' }, 'The image was not found.');
  pm.controller.put('secret', 's.team', {});
  await pass(10_000);
  expect(pm.instances('stuck.team')).toEqual([stuck]);
  expect(pm.instances('f.team').map(({ id }) => id === old.id)).toEqual([false]);
});

test('the calls of a new version wait, unrefused, while another change has the extra place', async () => {
  const keys = ['a.team', 'b.team'];
  const { pm, keepBusy, finishers } = await fullOf(keys, { timeoutSeconds: 600 });
  const [first, second] = keys.map((key) => pm.controller.putFunction(key));
  await pm.lookUp(first);
  keepBusy(first);
  const answered = new Latch();
  pm.backend.end = (id) => answered.opened.then(() => pm.backend.kill(id));
  setTimeout(() => {
    for (const finish of finishers) finish();
    answered.open();
  }, 10_000);
  expect(await pm.lookUp(second)).toMatch(/^i\d+$/);
});
