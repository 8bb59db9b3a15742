import { expect, test } from '@jest/globals';
import { openWatch } from '../support/api.js';
import { saying } from '../support/calls.js';
import { expectProblem, useSharedPlatform } from '../support/platform.js';
import { eventually } from '../support/wait.mjs';

const platform = useSharedPlatform();

async function eventsOf(names: string[], query: string, count: number, headers = {}) {
  const watch = await openWatch(platform, query, headers);
  const mine = () => watch.events.filter(({ name }) => names.includes(name));
  await eventually(() => mine().length >= count).finally(watch.close);
  return mine();
}

test('a watch gives every change after a list, in order, and resumes from any event', async () => {
  const revision = (await platform.api('GET', '/v1/functions?limit=1')).headers['x-fission-revision'];
  const { name, uid, trigger } = await platform.deploy(saying('a'));
  const patched = await platform.api('PATCH', `/v1/functions/${name}`, { maxQueued: 5 });
  const deleted = await platform.api('DELETE', `/v1/functions/${name}?cascade=true`);

  const events = await eventsOf([name, trigger], `?revision=${revision}`, 5);
  expect(events).toMatchObject([
    { type: 'created', kind: 'function', name, uid, resource: { liveUid: uid, maxQueued: 1000 } },
    { type: 'created', kind: 'httptrigger', name: trigger },
    { type: 'updated', uid: patched.json.uid, id: patched.headers['x-fission-revision'], resource: { maxQueued: 5 } },
    { type: 'deleted', kind: 'httptrigger', resource: { function: { name } } },
    { type: 'deleted', kind: 'function', id: deleted.headers['x-fission-revision'] },
  ]);
  expect(events[0].resource).not.toHaveProperty('code');

  // From the middle of the cascade, as a browser reconnects.
  const resumed = await eventsOf([name, trigger], `?revision=${revision}`, 1, { 'last-event-id': events[3].id });
  expect(resumed).toEqual(events.slice(4));
});

test('without a revision a watch starts from now', async () => {
  const before = await platform.createFunction(saying('a'));
  const watch = await openWatch(platform, '');
  const after = await platform.createFunction(saying('b'));
  await eventually(() => watch.events.some(({ name }) => name === after.name)).finally(watch.close);
  expect(watch.events.map(({ name }) => name)).not.toContain(before.name);
});

test.each(['999999999999', 'yesterday', '-1'])('the unknown revision %s is gone', async (revision) => {
  expectProblem(await platform.api('GET', `/v1/watch?revision=${revision}`), 410, 'revision_gone');
});
