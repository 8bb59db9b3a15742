import { expect, test } from '@jest/globals';
import { request } from 'undici';
import { logLine, logOf, untilInstances, useSharedPlatformConcurrently } from '../support/instances.js';
import { expectProblem } from '../support/platform.js';
import { eventually } from '../support/wait.mjs';

const platform = useSharedPlatformConcurrently();

const TALKER = `module.exports = ({ request: { query } }) => {
  for (let n = 0; n < query.lines; n++) console[n % 2 ? 'error' : 'log'](query.say + n);
  return 'said';
};`;

test.concurrent('100 lines outlive their instance, in order, with stream and request id', async () => {
  const { name, uid, path } = await platform.deploy(TALKER, { idleSeconds: 1 });
  const requestId = (await platform.call(`${path}?lines=100&say=line`)).headers['x-request-id'];
  await untilInstances(platform, name, 0);
  const expected = Array.from({ length: 100 }, (_, n) => ({
    ...{ time: expect.stringMatching(/^\d{4}-.*Z$/), stream: n % 2 ? 'stderr' : 'stdout', message: `line${n}` },
    ...{ instance: expect.stringMatching(/./), uid, requestId },
  }));
  expect(await logOf(platform, name)).toEqual(expected);
  expect(await logOf(platform, name, '?tail=2')).toEqual(expected.slice(-2));
});

test.concurrent('a follower gets lines as they come, across versions, until the function is deleted', async () => {
  const { name, path } = await platform.deploy(TALKER);
  const url = `${platform.target.controllerUrl}/v1/functions/${name}/logs?follow=true`;
  const { body } = await request(url, { headers: platform.authorization });
  let text = '';
  const ended = (async () => {
    for await (const chunk of body) text += chunk;
  })();
  await platform.call(`${path}?lines=1&say=first`);
  await eventually(() => text.includes('first0'));
  await platform.write('PATCH', `/v1/functions/${name}`, { timeoutSeconds: 30 });
  await platform.call(`${path}?lines=1&say=second`);
  await eventually(() => text.includes('second0'));
  await platform.write('DELETE', `/v1/functions/${name}?cascade=true`);
  await ended;
});

test.concurrent("a flood is bounded, and leaves another function's log alone", async () => {
  const [quiet, flood] = [await platform.deploy(TALKER), await platform.deploy(TALKER)];
  await platform.call(`${quiet.path}?lines=1&say=quiet`);
  await logLine(platform, quiet.name, /quiet0/);
  expect((await platform.call(`${flood.path}?lines=3000&say=${'x'.repeat(1000)}`)).status).toBe(200);
  await eventually(async () => {
    await platform.call(`${flood.path}?lines=1&say=over`);
    return (await logOf(platform, flood.name, '?tail=1'))[0]?.message === 'over0';
  });
  expect((await platform.api('GET', `/v1/functions/${flood.name}/logs`)).bytes.length).toBeLessThanOrEqual(2 ** 20);
  expect(await logOf(platform, quiet.name)).toMatchObject([{ message: 'quiet0' }]);
});

test.concurrent('a bad query or an unknown function gets a problem', async () => {
  const { name } = await platform.createFunction(TALKER);
  expectProblem(await platform.api('GET', `/v1/functions/${name}/logs?tail=-1`), 400, 'invalid_argument');
  expectProblem(await platform.api('GET', '/v1/functions/no-such-function/logs'), 404, 'not_found');
});
