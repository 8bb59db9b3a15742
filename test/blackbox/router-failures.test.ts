import { expect, test } from '@jest/globals';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { request } from 'undici';
import { MIRROR } from '../support/calls.js';
import { expectProblem, send, useSharedPlatform } from '../support/platform.js';
import { eventually } from '../support/wait.mjs';
import { exchange, openSocket, SHOUTING_SOCKET } from '../support/wire.js';

const platform = useSharedPlatform();

test('a POST whose instance dies after its side effect gets 502, and is not sent again', async () => {
  const { name, path } = await platform.deploy(`module.exports = async ({ request }) => {
    require('node:fs').writeSync(1, 'effect ' + request.rawBody + '\\n');
    if (String(request.rawBody) === 'fatal') process.exit(1);
    return 'fine';
  };`);
  expectProblem(await platform.call(path, { body: 'fatal' }), 502, 'function_crashed');
  expect((await platform.call(path, { body: 'harmless' })).text).toBe('fine');
  await eventually(async () => {
    const { text } = await platform.api('GET', `/v1/functions/${name}/logs`);
    expect(text.match(/effect \w+/g).sort()).toEqual(['effect fatal', 'effect harmless']);
  });
});

test('a POST that a stopping instance refuses arrives whole at another', async () => {
  const { path } = await platform.deploy(`const id = require('node:crypto').randomUUID();
    module.exports = async ({ request }) => {
      // Only the runtime knows that it is stopping, so the router finds out by being refused.
      if (request.method === 'GET') process.emit('SIGTERM');
      return { status: 200, headers: { instance: id }, body: request.rawBody };
    };`);
  const body = randomBytes(3_000_000);
  const before = await platform.call(path);
  const after = await platform.call(path, { body });
  expect([before.status, after.status, after.headers['x-fission-error']]).toEqual([200, 200, undefined]);
  expect(after.bytes.equals(body)).toBe(true);
  expect(after.headers.instance).not.toBe(before.headers.instance);
});

test('timeoutSeconds bounds the wait for the head and each silence, not a lively stream', async () => {
  const code = `module.exports = (request, response) => {
    if (request.url.endsWith('/silent')) return;
    response.write('.');
    if (request.url.endsWith('/stalls')) return;
    const beat = setInterval(() => response.write('.'), 100);
    setTimeout(() => { clearInterval(beat); response.end('done'); }, 3000);
  };`;
  const { path } = await platform.deploy(code, { signature: 'http', timeoutSeconds: 2 });
  const stalled = request(`${platform.target.routerUrl}${path}/stalls`).then(({ body }) => body.text());
  const [silent, lively] = await Promise.all([
    platform.call(`${path}/silent`),
    platform.call(`${path}/lively`),
    expect(stalled).rejects.toThrow('closed'),
  ]);
  expectProblem(silent, 504, 'function_timeout');
  expect(lively.text).toMatch(/^\.+done$/);
});

test('causes and stacks are for invoke, never for the public port', async () => {
  const cases = [
    [`module.exports = async () => { throw new Error('secret cause'); };`, 500, 'function_error'],
    [`throw new Error('secret cause');`, 502, 'function_load_failed'],
  ] as const;
  for (const [code, status, errorCode] of cases) {
    const { name, path } = await platform.deploy(code, { filename: 'hidden.js' });
    const open = await platform.call(path, { headers: { 'x-fission-debug': '1' } });
    expectProblem(open, status, errorCode);
    expect(open.text).not.toMatch(/secret|hidden|stack|127\.0/);
    expect(open.json.requestId).toBe(open.headers['x-request-id']);

    const owned = await platform.api('GET', `/v1/functions/${name}/invoke`);
    expectProblem(owned, status, errorCode);
    expect(owned.json).toMatchObject({
      detail: expect.stringContaining('secret cause'),
      stack: expect.stringContaining('hidden.js:1'),
    });
  }
});

test('invoke calls any version without a trigger, and keeps credentials from it', async () => {
  const { name, uid } = await platform.createFunction(MIRROR, { signature: 'http' });
  const live = await platform.write('PATCH', `/v1/functions/${name}`, { timeoutSeconds: 30 });
  const invoke = (path: string, headers = {}) =>
    send(`${platform.target.routerAdminUrl}/internal/invoke/${path}`, {
      headers: { ...platform.authorization, ...headers },
    });

  const { json } = await invoke(`${name}/a/b?c`, { cookie: 'a=1', 'x-fission-timer-name': 'nightly' });
  expect(json).toMatchObject({
    url: '/a/b?c',
    headers: { 'x-fission-timer-name': 'nightly', 'x-fission-function-uid': live.uid },
  });
  expect([json.headers.cookie, json.headers.authorization]).toEqual([undefined, undefined]);
  expect((await invoke(name, { 'x-fission-version': uid })).json).toMatchObject({
    url: '/',
    headers: { 'x-fission-function-uid': uid },
  });
  expectProblem(await invoke('no-such-function'), 404, 'not_found');
  expectProblem(await invoke(name, { 'x-fission-version': '00000000-0000-4000-8000-000000000000' }), 404, 'not_found');
});

test('a WebSocket outlasts timeoutSeconds and idleSeconds, and a refused handshake is passed on', async () => {
  const { name, path } = await platform.deploy(
    SHOUTING_SOCKET,
    { timeoutSeconds: 1, idleSeconds: 1 },
    { stripPrefix: true },
  );
  const { routerUrl } = platform.target;
  const { socket, messages, headers } = await openSocket(`${routerUrl}${path}/room//1?a=b`);
  expect(headers['x-request-id']).toHaveLength(36);
  // Time itself is what is tested here.
  await new Promise((resolve) => setTimeout(resolve, 2500));
  socket.send('hello');
  await eventually(() => expect(messages).toEqual(['/room//1?a=b', 'HELLO']));
  expect(await platform.instances(name)).toMatchObject([{ state: 'serving' }]);

  await expect(openSocket(`${routerUrl}${path}/deny`)).rejects.toThrow('403');
  const unrouted = [`GET /${name}-none HTTP/1.1`, 'Host: a', 'Connection: Upgrade', 'Upgrade: websocket'];
  expect(await exchange(routerUrl, unrouted)).toMatch(/^HTTP\/1.1 404 .*route_not_found/s);

  socket.close();
  await once(socket, 'close');
  await eventually(async () => expect(await platform.instances(name)).toEqual([]));
});
