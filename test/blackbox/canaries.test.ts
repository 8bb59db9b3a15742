import { expect, test } from '@jest/globals';
import { saying } from '../support/calls.js';
import { stageVersion } from '../support/canaries.js';
import { failures, steadyLoad, times } from '../support/load.js';
import { expectProblem, type Reply, uniqueName, useSharedPlatform } from '../support/platform.js';
import { eventually } from '../support/wait.mjs';

const platform = useSharedPlatform();

const onlySays = (call: () => Promise<Reply>, text: string) =>
  eventually(async () => expect(new Set((await times(20, call)).map((reply) => reply.text))).toEqual(new Set([text])));

test('a good version is promoted under load, and no call fails', async () => {
  const trial = await stageVersion(platform, saying('new'));
  const load = steadyLoad(trial.call);
  await trial.start();
  await trial.reaches({ state: 'promoted', weight: 100, errors: 0, reason: 'It passed every step.' });
  await onlySays(trial.call, 'new');
  expect(failures(await load.stop())).toEqual([]);
  expect(await trial.liveUid()).toBe(trial.uid);
});

test('a version that answers 500 is rolled back under load, with no error of the platform', async () => {
  const trial = await stageVersion(platform, "module.exports = async () => ({ status: 500, body: 'broken' });");
  const load = steadyLoad(trial.call);
  await trial.start({ intervalSeconds: 600 });
  await trial.reaches({ state: 'rolled_back', weight: 0, reason: expect.stringMatching(/^(\d+) of \1 calls failed/) });
  await onlySays(trial.call, 'old');
  expect(new Set(failures(await load.stop()))).toEqual(new Set(['500 broken']));
  expect(await trial.liveUid()).toBe(trial.oldUid);
});

test('a version that cannot load is rolled back: by its calls, or with ?verify before it gets any', async () => {
  const verified = await stageVersion(platform, 'not code at all', '&verify=true');
  await verified.start();
  await verified.reaches({ state: 'rolled_back', calls: 0, reason: expect.stringContaining('SyntaxError') });

  const unverified = await stageVersion(platform, 'not code at all');
  await unverified.start();
  const load = steadyLoad(unverified.call);
  await unverified
    .reaches({ state: 'rolled_back', reason: expect.stringContaining('calls failed') })
    .finally(load.stop);
});

test('too few calls mean waiting; new settings keep the progress; deleting gives all calls back', async () => {
  const trial = await stageVersion(platform, saying('new'));
  await trial.start({ minCalls: 1000, stepPercent: 40 });
  await eventually(async () => (await trial.call()).text === 'new');
  await trial.reaches({ state: 'running', weight: 40, calls: 1 });

  await platform.write('PATCH', `/v1/canaries/${trial.name}`, { minCalls: 1 });
  await trial.reaches({ state: 'running', weight: 80, calls: 0 });

  await platform.write('DELETE', `/v1/canaries/${trial.name}`);
  await onlySays(trial.call, 'old');
  expect(await trial.liveUid()).toBe(trial.oldUid);
  await trial.start({ metadata: { name: uniqueName() } });
});

test('a later deploy ends it, and naming another version starts it again', async () => {
  const trial = await stageVersion(platform, saying('new'));
  await trial.start({ minCalls: 1000 });
  await trial.reaches({ state: 'running' });
  await platform.write('PATCH', trial.resource, { source: saying('later') });
  await trial.reaches({ state: 'rolled_back', reason: 'A later version became live.' });
  await onlySays(trial.call, 'later');

  const { uid } = await platform.write('PATCH', `${trial.resource}?promote=false`, { source: saying('latest') });
  await platform.write('PATCH', `/v1/canaries/${trial.name}`, { function: { uid: null } });
  await trial.reaches({ state: 'running', weight: 34 });
  expect((await platform.api('GET', `/v1/canaries/${trial.name}`)).json.function.uid).toBe(uid);
});

test('a function has one active canary, which holds it back from deletion unless that cascades', async () => {
  const trial = await stageVersion(platform, saying('new'));
  const replies = await times(8, () =>
    platform.api('POST', '/v1/canaries', { ...trial.canary, metadata: { name: uniqueName() } }),
  );
  const [won, ...lost] = replies.sort((a, b) => a.status - b.status);
  expect(won.status).toBe(201);
  for (const reply of lost) expectProblem(reply, 409, 'already_exists');

  expect((await platform.api('DELETE', trial.resource)).json.detail).toContain(`canary "${won.json.name}"`);
  await platform.write('DELETE', `${trial.resource}?cascade=true`);
  expectProblem(await platform.api('GET', `/v1/canaries/${won.json.name}`), 404, 'not_found');
});

test('a canary that could not work is refused, naming the field', async () => {
  const trial = await stageVersion(platform, saying('new'));
  await platform.write('PATCH', trial.resource, { source: saying('later') });
  const neverLive = await platform.createFunction(saying('first'), {}, '?promote=false');
  for (const [fields, field] of [
    [{}, 'function.uid'],
    [{ function: { name: trial.name, uid: neverLive.uid } }, 'function.uid'],
    [{ function: { name: uniqueName() } }, 'function.name'],
    [{ function: neverLive }, 'function.name'],
    [{ stepPercent: 0 }, 'stepPercent'],
    [{ minCalls: 0 }, 'minCalls'],
  ] as const) {
    const reply = await platform.api('POST', '/v1/canaries', { ...trial.canary, ...fields });
    expectProblem(reply, 400, 'invalid_argument');
    expect(reply.json.errors).toMatchObject([{ field }]);
  }
});
