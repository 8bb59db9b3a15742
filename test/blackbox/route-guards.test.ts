import { afterEach, expect, test } from '@jest/globals';
import { once } from 'node:events';
import { request } from 'node:http';
import { expectInvalid } from '../support/api.js';
import { MIRROR } from '../support/calls.js';
import { createKeys, GREETER, greeting, tally, withKey } from '../support/guards.js';
import { expectProblem, uniqueName, useSharedPlatform } from '../support/platform.js';
import { eventually } from '../support/wait.mjs';
import { openSocket, openWire, SHOUTING_SOCKET } from '../support/wire.js';

const platform = useSharedPlatform();
const ORIGIN = 'https://app.example.com';
const FORGED = { 'x-fission-subject': 'forged', 'X-Fission-Claims': 'forged', x_fission_subject: 'forged' };
const deployMirror = (guards: object) => platform.deploy(MIRROR, { signature: 'http' }, guards);

/** With several routers, a write reaches each in its own time. */
const settled = (check: () => Promise<unknown>) => (platform.target.split ? eventually(check) : check());

test('a key opens its route under its name, and a change of the secret takes effect', async () => {
  const auth = await createKeys(platform, { shop: ' first\r\n', blank: '', spaces: ' \n', mobile: 'sécond' });
  const { name, path } = await deployMirror({ auth });
  await settled(async () => expectProblem(await platform.call(path), 401, 'unauthorized'));
  for (const key of ['', 'shop', 'firs', 'FIRST']) {
    const refusal = await platform.call(path, { ...withKey(key), body: 'x'.repeat(100_000) });
    expectProblem(refusal, 401, 'unauthorized');
    expect(refusal.headers['www-authenticate']).toMatch(/^ApiKey /);
  }
  expectProblem(await platform.call(`${path}?api_key=first`), 401, 'unauthorized');
  expect(await platform.instances(name)).toEqual([]);

  const { headers } = (await platform.call(path, withKey('first', FORGED))).json;
  expect(headers['x-fission-subject']).toBe('shop');
  expect(JSON.stringify(headers)).not.toMatch(/forged|first/);
  const accented = await platform.call(path, withKey(Buffer.from('sécond').toString('latin1')));
  expect(accented.json.headers['x-fission-subject']).toBe('mobile');

  await platform.write('PATCH', `/v1/secrets/${auth.apiKeys.secret}`, { data: { shop: 'third' } });
  await settled(async () => {
    expect((await platform.call(path, withKey('first'))).status).toBe(401);
    expect((await platform.call(path, withKey('third'))).status).toBe(200);
  });
  expectProblem(await platform.api('DELETE', `/v1/secrets/${auth.apiKeys.secret}`), 409, 'in_use');
});

test("an open route passes on a caller's own key, but no subject, and is no way around a guarded one", async () => {
  const auth = await createKeys(platform, { shop: 'key' });
  const { name, path } = await deployMirror({});
  await platform.createRoute(`${path}/admin`, name, { auth, methods: ['GET'] });
  await settled(async () => expect((await platform.call(`${path}/admin/`)).status).toBe(401));

  const { headers } = (await platform.call(path, withKey('own', FORGED))).json;
  expect(headers['x-api-key']).toBe('own');
  expect(JSON.stringify(headers)).not.toContain('forged');
  for (const spelling of ['//admin', '/Admin', '/x/..%2Fadmin'])
    expectProblem(await platform.call(path + spelling), 404, 'route_not_found');
  expectProblem(await platform.call(`${path}/admin`, { method: 'POST' }), 405, 'method_not_allowed');
});

test('guards that could not work are refused', async () => {
  const { name } = await platform.createFunction(MIRROR);
  const route = { metadata: { name: uniqueName() }, urlpattern: `/${name}`, function: { name } };
  const create = (guards: object) => platform.api('POST', '/v1/triggers/http', { ...route, ...guards });
  expectInvalid(await create({ auth: {} }), 'auth');
  expectInvalid(await create({ auth: { apiKeys: { secret: 'missing' } } }), 'auth.apiKeys.secret');
  expectInvalid(await create({ rateLimit: { requests: 1, perSeconds: 1, by: 'subject' } }), 'rateLimit.by');
  for (const issuer of ['https://[', 'https://user:password@id.example.com'])
    expectInvalid(await create({ auth: { jwt: { issuer, audience: 'api' } } }), 'auth.jwt.issuer');
});

test('each subject has its own limit, which strangers cannot use up, and a page can read the refusal', async () => {
  const auth = await createKeys(platform, { shop: 'one', mobile: 'two' });
  const rateLimit = { requests: 10, perSeconds: 3600, by: 'subject' };
  const { path } = await deployMirror({ auth, rateLimit, cors: { origins: [ORIGIN] } });
  await settled(async () => expect(await tally(20, () => platform.call(path, withKey('no')))).toEqual({ 401: 20 }));

  const counts = await tally(30, () => platform.call(path, withKey('one')));
  expect(Math.abs(counts[200] - 10)).toBeLessThanOrEqual(2);
  const refusal = await platform.call(path, withKey('one', { origin: ORIGIN }));
  expectProblem(refusal, 429, 'rate_limited');
  expect(Number(refusal.headers['retry-after'])).toBeGreaterThan(3400);
  expect(refusal.headers['access-control-allow-origin']).toBe(ORIGIN);
  expect(refusal.headers['access-control-expose-headers']).toContain('Retry-After');
  expect((await platform.call(path, withKey('two'))).status).toBe(200);
});

test.each([
  [{ origins: [ORIGIN], headers: ['content-type'] }, ORIGIN],
  [undefined, '*'],
])('with the cors %j, a preflight needs no key and reaches no function', async (cors, allowed) => {
  const { name, path } = await deployMirror({ auth: await createKeys(platform, { shop: 'key' }), cors });
  const asked = { 'access-control-request-method': 'PUT', 'access-control-request-headers': 'x-api-key' };
  const granted = { 'access-control-allow-origin': allowed };
  await settled(async () => {
    const preflight = await platform.call(path, { method: 'OPTIONS', headers: { origin: ORIGIN, ...asked } });
    expect(preflight).toMatchObject({ status: 204, headers: granted });
    expect(preflight.headers['access-control-allow-headers']).toContain('x-api-key');
    expect(preflight.headers['access-control-allow-credentials']).toBeUndefined();
    const refusal = await platform.call(path, { method: 'OPTIONS', headers: { origin: ORIGIN } });
    expect(refusal).toMatchObject({ status: 401, headers: granted });
  });
  expect(await platform.instances(name)).toEqual([]);
});

test('the preflight of an open route passes, though only a guarded route takes OPTIONS there', async () => {
  const { name, path } = await deployMirror({ auth: await createKeys(platform, { shop: 'key' }) });
  await platform.createRoute(`${path}/login`, name, { methods: ['POST'] });
  const headers = { origin: ORIGIN, 'access-control-request-method': 'POST' };
  const granted = { 'access-control-allow-origin': '*', 'access-control-allow-methods': 'POST' };
  await platform.createRoute(`${path}/open/*`, name);
  await settled(async () => {
    expect(await platform.call(`${path}/login`, { method: 'OPTIONS', headers })).toMatchObject({
      status: 204,
      headers: granted,
    });
    expect((await platform.call(`${path}/open/x`, { method: 'OPTIONS', headers })).json.method).toBe('OPTIONS');
  });
});

test('a caller who waits for 100 Continue is refused before it sends the body', async () => {
  const { path } = await deployMirror({ auth: await createKeys(platform, { shop: 'key' }) });
  async function upload(key: string) {
    const headers = { expect: '100-continue', 'content-length': 4, 'x-api-key': key };
    const call = request(platform.target.routerUrl + path, { method: 'POST', headers, agent: false });
    call.on('continue', () => call.end('body')).flushHeaders();
    const [{ statusCode }] = await once(call, 'response');
    const outcome = { statusCode, sent: call.writableEnded };
    call.destroy();
    return outcome;
  }
  await settled(async () => expect(await upload('wrong')).toEqual({ statusCode: 401, sent: false }));
  await settled(async () => expect(await upload('key')).toEqual({ statusCode: 200, sent: true }));
});

test('a WebSocket shows its key in a header or in the query, and the function sees neither', async () => {
  const auth = await createKeys(platform, { shop: 'a+b/c=' });
  const { path } = await platform.deploy(GREETER, {}, { auth });
  const url = platform.target.routerUrl + path;
  await settled(() => expect(greeting(`${url}?api_key=wrong`)).rejects.toThrow('401'));
  for (const [query, options] of [
    ['?room=a%20b', withKey('a+b/c=')],
    [`?api_key=${encodeURIComponent('a+b/c=')}&room=a%20b`, {}],
  ] as const) {
    const seen = await eventually(() => greeting(url + query, options));
    expect(seen).toMatchObject({ url: `${path}?room=a%20b`, headers: { 'x-fission-subject': 'shop' } });
    expect(JSON.stringify(seen)).not.toMatch(/api.key/);
  }
});

const hangUps: (() => void)[] = [];
afterEach(() => hangUps.splice(0).forEach((hangUp) => hangUp()));

const STREAMS = `${SHOUTING_SOCKET}
  server.removeAllListeners('request').on('request', (request, response) => response.write('begun'));`;

test.each([
  ['its key is changed', ({ secret }) => platform.write('PATCH', secret, { data: { shop: 'new' } })],
  [
    'its route takes another secret',
    async ({ route }) => platform.write('PATCH', route, { auth: await createKeys(platform, { shop: 'new' }) }),
  ],
  ['its route is deleted', ({ route }) => platform.write('DELETE', route)],
])('a WebSocket or a stream is cut when %s, and those that are still allowed go on', async (_, change) => {
  const auth = await createKeys(platform, { shop: 'leaked', mobile: 'sound' });
  const { name, path, trigger } = await platform.deploy(STREAMS, {}, { auth });
  await platform.createRoute(`${path}/other`, name, { auth });
  const opened = await platform.createRoute(`${path}/opened`, name, { auth });
  async function open(rest: string) {
    const client = await eventually(() => openSocket(platform.target.routerUrl + path + rest));
    hangUps.push(() => client.socket.terminate());
    return client;
  }
  const kept = [await open('/other?api_key=sound'), await open('/opened?api_key=leaked')];
  await platform.write('PATCH', `/v1/triggers/http/${opened.name}`, { auth: null });
  const { socket } = await open('?api_key=leaked');
  const stream = await eventually(async () => {
    const wire = openWire(platform.target.routerUrl);
    hangUps.push(() => wire.socket.destroy());
    wire.socket.write(`GET ${path} HTTP/1.1\r\nHost: x\r\nX-Api-Key: leaked\r\n\r\n`);
    await once(wire.socket, 'data');
    expect(wire.received).toMatch(/^HTTP\/1.1 200/);
    return wire;
  });

  await change({ secret: `/v1/secrets/${auth.apiKeys.secret}`, route: `/v1/triggers/http/${trigger}` });
  await eventually(() => expect([socket.readyState, stream.socket.closed]).toEqual([socket.CLOSED, true]));
  // Without a last chunk, the caller can tell that the answer is not whole.
  expect(stream.received).toMatch(/begun\r\n$/);
  for (const { socket, messages } of kept) {
    socket.send('still here');
    await eventually(() => expect(messages).toContain('STILL HERE'));
  }
});
