import { expect, test } from '@jest/globals';
import { Readable } from 'node:stream';
import { request } from 'undici';
import { jsonLines } from '../support/api.js';
import { saying } from '../support/calls.js';
import { expectProblem, useSharedPlatform } from '../support/platform.js';
import { eventually } from '../support/wait.mjs';

const platform = useSharedPlatform();
const api = platform.api.bind(platform);

const ECHO = `module.exports = async ({ request: { method, url, headers, rawBody } }) => {
  console.log('saw ' + method);
  if (url === '/throw') throw new Error('as asked');
  if (url === '/page') return { status: 200, body: '<script></script>', headers: {
    'content-type': 'text/html', 'content-security-policy': 'default-src *', 'service-worker-allowed': '/' } };
  return { method, url, headers, body: rawBody.toString('hex') };
};`;

test('invoke passes the request as sent, without the credentials, and its answer cannot run as a page', async () => {
  const { name } = await platform.createFunction(ECHO, { filename: 'echo.js' });
  const invoke = `/v1/functions/${name}/invoke`;
  const bytes = Buffer.from(Array.from({ length: 256 }, (_, byte) => byte));
  const headers = {
    'content-type': 'application/octet-stream',
    cookie: 'a=b',
    'x-mine': '1',
    authorization: 'Bearer mine',
    ...platform.authorization,
  };
  for (const [method, body] of [
    ['PUT', bytes],
    ['DELETE', Readable.from([bytes])],
    ['PROPFIND', bytes],
  ] as const) {
    const { json } = await api(method, `${invoke}/a%2Fb//c?x=1&x=%20`, undefined, { body, headers });
    expect(json).toMatchObject({
      method,
      url: '/a%2Fb//c?x=1&x=%20',
      body: bytes.toString('hex'),
      headers: { 'x-mine': '1' },
    });
    expect(Object.keys(json.headers).filter((key) => ['authorization', 'cookie'].includes(key))).toEqual([]);
  }
  expect((await api('GET', `${invoke}?q=1`)).json.url).toBe('/?q=1');

  const page = await api('GET', `${invoke}/page`);
  expect(page.headers).toMatchObject({ 'content-security-policy': 'sandbox', 'x-content-type-options': 'nosniff' });
  expect(page.headers).not.toHaveProperty('service-worker-allowed');
  expectProblem(await api('GET', invoke, undefined, { headers: { 'sec-fetch-site': 'cross-site' } }), 403, 'forbidden');

  const thrown = await api('GET', `${invoke}/throw`);
  expectProblem(thrown, 500, 'function_error');
  expect(thrown.json).toMatchObject({
    detail: expect.stringContaining('as asked'),
    stack: expect.stringContaining('echo.js:3'),
  });
});

test('a version that was not promoted is called only by its uid', async () => {
  const { name, uid } = await platform.createFunction(saying('live'));
  const path = `/v1/functions/${name}`;
  const next = await platform.write('PATCH', `${path}?promote=false`, { source: saying('next') });
  expect((await api('GET', path)).json).toMatchObject({ metadata: { uid }, liveUid: uid });
  expect((await api('GET', `${path}/invoke`)).text).toBe('live');
  expect((await api('GET', `${path}/invoke`, undefined, { headers: { 'x-fission-version': next.uid } })).text).toBe(
    'next',
  );
  expectProblem(
    await api('GET', `${path}/invoke`, undefined, { headers: { 'x-fission-version': 'none' } }),
    404,
    'not_found',
  );
});

test('instances, logs, stats and the pool come from the pool manager', async () => {
  const { name, uid } = await platform.createFunction(ECHO);
  const path = `/v1/functions/${name}`;
  // The head arrives before there is any line.
  const { body } = await request(`${platform.target.controllerUrl}${path}/logs?follow=true`, {
    headers: platform.authorization,
  });
  let followed = '';
  body.on('data', (chunk) => (followed += chunk)).on('error', () => {});
  for (const method of ['GET', 'POST']) await api(method, `${path}/invoke`);
  await eventually(() => followed.includes('saw POST')).finally(() => body.destroy());

  expect(jsonLines((await api('GET', `${path}/logs?tail=1`)).text)).toMatchObject([{ message: 'saw POST', uid }]);
  expect(await platform.instances(name)).toMatchObject([{ uid, state: 'serving' }]);
  await eventually(async () =>
    expect((await api('GET', `${path}/stats`)).json.versions).toEqual([{ uid, calls: 2, errors: 0, refused: 0 }]),
  );
  expect((await api('GET', '/v1/environments/node/pool')).json.desired).toBeGreaterThan(0);
  expect(await api('GET', `${path}/build-logs`)).toMatchObject({ status: 200, text: '' });
});

test.each(['invoke', 'instances', 'logs', 'build-logs', 'stats', 'code'])(
  '%s of no function is a 404',
  async (what) => {
    expectProblem(await api('GET', `/v1/functions/missing/${what}`), 404, 'not_found');
  },
);
