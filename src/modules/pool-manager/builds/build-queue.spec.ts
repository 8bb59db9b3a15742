import { expect, test } from '@jest/globals';
import { pass, startPoolManager } from '../../../../test/support/pool-manager/harness.js';
import { PlatformError } from '../../../api/errors.js';
import { verifyTicket } from '../../../api/protocol/ticket.js';
import { ticketKey } from '../../platform/auth/role-keys.js';
import { BuildQueue } from './build-queue.js';

async function building(...names: string[]) {
  const pm = await startPoolManager({
    prepare: (controller) => names.map((name) => controller.putPending(name, 'build')),
  });
  const queue = pm.app.get(BuildQueue);
  setInterval(() => queue.refresh(), 3000);
  await pass(10);
  return { pm, queue, builds: pm.backend.builds };
}

test('a verified version keeps its instance, which serves the first call', async () => {
  const pm = await startPoolManager();
  const ref = pm.controller.putPending('f', 'verify');
  await pass(10_000);
  expect(pm.controller.reports).toEqual([{ ...ref, step: 'verify' }]);
  expect(await pm.lookUp(ref)).toBe('i1');
});

test('a verified version that does not go live loses its instance after a while', async () => {
  const pm = await startPoolManager();
  pm.controller.reportBuild = async () => void pm.controller.waiting.pop();
  pm.controller.putPending('f', 'verify');
  await pass(4000);
  expect(pm.states('f')).toEqual(['serving']);
  await pass(3000);
  expect(pm.states('f')).toEqual([]);
});

test('a version that cannot load fails with file and line', async () => {
  const pm = await startPoolManager();
  const functionStack = 'SyntaxError\n    at f.js:3';
  pm.backend.load = () => Promise.reject(new PlatformError('function_load_failed', 'Bad.', { functionStack }));
  pm.controller.putPending('f', 'verify');
  await pass(10_000);
  expect(pm.backend.orders).toHaveLength(1);
  expect(pm.controller.reports).toMatchObject([{ error: `Bad.\n${functionStack}` }]);
  expect(pm.log('f')).toEqual(['Failed to load: Bad.']);
});

test('builds that were pending at the start run two at a time, each once, and report their logs', async () => {
  const { pm, queue, builds } = await building('a', 'b', 'c');
  expect(builds.map(({ order }) => order.name)).toEqual(['a', 'b']);
  const [{ order, resolve }] = builds;
  expect(verifyTicket(order.uploadTicket, ticketKey({} as any))).toMatchObject({
    purpose: 'upload',
    instance: order.id,
  });
  order.output({ stream: 'stdout', message: 'added 3 packages' });
  expect((await queue.logOf(order)).last()).toEqual([expect.stringContaining('added 3 packages')]);
  resolve();
  await pass(10_000);
  expect(builds.map(({ order }) => order.name)).toEqual(['a', 'b', 'c']);
  expect(pm.controller.reports).toMatchObject([
    { name: 'a', error: undefined, log: [{ message: 'added 3 packages' }] },
  ]);
  await expect(queue.logOf(order)).rejects.toMatchObject({ code: 'not_found' });
});

test('a build that has uploaded keeps its log, although its end is never seen', async () => {
  const { pm, builds } = await building('a');
  builds[0].order.output({ stream: 'stdout', message: 'added 3 packages' });
  pm.controller.waiting.pop();
  await pass(15_000);
  expect(builds[0].order.signal.aborted).toBe(true);
  expect(pm.controller.reports).toMatchObject([{ error: undefined, log: [{ message: 'added 3 packages' }] }]);
});

test('a build that takes too long fails', async () => {
  const { pm } = await building('a');
  await pass(600_000);
  expect(pm.controller.reports).toMatchObject([{ error: expect.stringContaining('600 s') }]);
});

test("a deleted function's build is stopped, and so is one that a shutdown cuts short; neither is reported", async () => {
  const { pm, queue, builds } = await building('a', 'b');
  pm.controller.delete('function', 'a');
  await pass(10);
  expect(builds.map(({ order }) => order.signal.aborted)).toEqual([true, false]);
  await queue.stop();
  expect(builds[1].order.signal.aborted).toBe(true);
  expect(pm.controller.reports).toEqual([]);
});

test('a result outlasts an outage without a second build', async () => {
  const { pm, builds } = await building('a');
  pm.controller.outage = new PlatformError('unavailable', 'Down.');
  builds[0].reject(new PlatformError('function_load_failed', 'npm failed.'));
  await pass(20_000);
  pm.controller.outage = undefined;
  await pass(4000);
  expect(pm.controller.reports).toMatchObject([{ error: 'npm failed.' }]);
  expect(builds).toHaveLength(1);
});

test("a build that fails through the platform's fault is tried three times", async () => {
  const { pm, builds } = await building('a');
  for (let attempt = 0; attempt < 3; attempt++) {
    expect(pm.controller.reports).toEqual([]);
    builds[attempt].reject(new Error('The pod was evicted.'));
    await pass(6000);
  }
  expect(pm.controller.reports).toMatchObject([{ error: expect.stringContaining('The pod was evicted.') }]);
});
