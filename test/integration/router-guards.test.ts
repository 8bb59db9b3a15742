import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { setTimeout as sleep } from 'node:timers/promises';
import { MIRROR } from '../support/calls.js';
import { createKeys, GREETER, greeting, tally, withKey, withToken } from '../support/guards.js';
import { AUDIENCE, startIssuer } from '../support/issuer.mjs';
import { expectProblem, send, uniqueName, usePrivatePlatform } from '../support/platform.js';
import { freePorts } from '../support/processes.mjs';
import { eventually } from '../support/wait.mjs';

const platform = usePrivatePlatform();
let issuer: any;
let other: any;
let mirror: string;

const jwtOf = ({ url }: any, more: object = {}) => ({ jwt: { issuer: url, audience: AUDIENCE, ...more } });
const logged = (text: string) => eventually(() => platform.installation.router.output.includes(text));

async function guarded(guards: object): Promise<string> {
  const path = `/${uniqueName()}`;
  await platform.createRoute(path, mirror, guards);
  return path;
}

beforeAll(async () => {
  [issuer, other] = await Promise.all([startIssuer('RS256'), startIssuer()]);
  mirror = (await platform.createFunction(MIRROR, { signature: 'http' })).name;
});
afterAll(() => [issuer, other].forEach((each) => each?.close()));

test('a token gives the function its subject and claims, and a route with both guards takes either', async () => {
  const path = await guarded({ auth: { ...jwtOf(issuer), ...(await createKeys(platform, { shop: 'key' })) } });
  const sub = 'auth0|café 100%\r\nx: y';
  const token = await issuer.sign({ sub, scope: 'read' });
  for (const more of [{}, { 'x-api-key': 'wrong' }]) {
    const { headers } = (await platform.call(path, { headers: { authorization: `bearer ${token}`, ...more } })).json;
    expect(headers['x-fission-subject']).toBe('auth0|caf%C3%A9%20100%25%0D%0Ax:%20y');
    expect(JSON.parse(Buffer.from(headers['x-fission-claims'], 'base64url').toString())).toMatchObject({
      sub,
      scope: 'read',
    });
    expect(headers.authorization).toContain(token);
  }
  expect((await platform.call(path, withKey('key'))).json.headers['x-fission-claims']).toBeUndefined();

  const refusal = await platform.call(path, withToken(await other.sign({ iss: issuer.url })));
  expectProblem(refusal, 401, 'unauthorized');
  expect(refusal.headers['www-authenticate']).toMatch(/^Bearer .*invalid_token.*ApiKey/);
  await issuer.rotate();
  expect((await platform.call(path, withToken(await issuer.sign()))).status).toBe(200);
});

test('a token that one route has taken opens none with another audience or other keys', async () => {
  const token = withToken(await issuer.sign());
  expect((await platform.call(await guarded({ auth: jwtOf(issuer) }), token)).status).toBe(200);
  for (const more of [{ audience: 'billing' }, { jwksUrl: `${other.url}/keys` }])
    expectProblem(await platform.call(await guarded({ auth: jwtOf(issuer, more) }), token), 401, 'unauthorized');
});

test('a WebSocket shows its token in the query, and counts against the limit', async () => {
  const rateLimit = { requests: 1, perSeconds: 3600, by: 'route' };
  const url = platform.target.routerUrl + (await platform.deploy(GREETER, {}, { auth: jwtOf(issuer), rateLimit })).path;
  const token = await issuer.sign();
  await expect(greeting(url)).rejects.toThrow('401');
  const seen = await greeting(`${url}?access_token=${token}`);
  expect(seen.headers['x-fission-subject']).toBe('customer');
  expect(JSON.stringify(seen)).not.toContain(token);
  await expect(greeting(url, withToken(token))).rejects.toThrow('429');
});

test('a silent issuer makes its own route refuse, and holds up no other', async () => {
  const [stuck, sound] = [await guarded({ auth: jwtOf(other) }), await guarded({ auth: jwtOf(issuer) })];
  let hangUp: (() => void) | undefined;
  other.answer = (request) => (hangUp = () => request.socket.destroy());
  const waiting = platform.call(stuck, withToken(await other.sign()));
  await eventually(() => hangUp !== undefined);
  expect((await platform.call(sound, withToken(await issuer.sign()))).status).toBe(200);
  hangUp?.();
  const refusal = await waiting;
  expectProblem(refusal, 401, 'unauthorized');
  expect(refusal.json.detail).toContain('could not be fetched');
  expect(refusal.headers['www-authenticate']).toBe('Bearer realm="route"');
  await logged(`The signing keys of ${other.url} are not available`);
  other.answer = undefined;
  await eventually(async () => (await platform.call(stuck, withToken(await other.sign()))).status === 200);
});

test("keys are not fetched from the platform's ports, under any name or through a redirect", async () => {
  const keys = JSON.stringify({ keys: issuer.keys.map(({ jwk }) => jwk) });
  const { name, path } = await platform.deploy(`module.exports = async () => (${keys});`);
  const { routerUrl, controllerUrl } = platform.target;
  const replica = await platform.installation.addReplica('router');
  other.answer = (_request, response) => response.writeHead(302, { location: routerUrl + path }).end();
  const own = "it is at one of the platform's own ports";
  for (const [jwksUrl, cause] of [
    [routerUrl + path, own],
    [routerUrl.replace('127.0.0.1', 'localhost') + path, own],
    [routerUrl.replace('127.0.0.1', '[::ffff:7f00:1]') + path, own],
    [`${controllerUrl}/v1/functions/${name}/invoke`, own],
    [`${other.url}/moved`, own],
    [replica.urls.router + path, 'it answered 403'],
  ]) {
    const refusal = await platform.call(
      await guarded({ auth: jwtOf(issuer, { jwksUrl }) }),
      withToken(await issuer.sign()),
    );
    expectProblem(refusal, 401, 'unauthorized');
    await logged(`${jwksUrl} could not be fetched: ${cause}`);
  }
  other.answer = undefined;
  await replica.stop();
  expect(await platform.instances(name)).toEqual([]);
});

test('a limit by address counts refused keys too, and believes only a proxy about the address', async () => {
  const auth = await createKeys(platform, { shop: 'key' });
  const path = await guarded({ auth, rateLimit: { requests: 3, perSeconds: 3600 } });
  const from = (url: string, address: string, key = 'key') =>
    send(url + path, withKey(key, { 'x-forwarded-for': address }));
  const { routerUrl } = platform.target;
  expect(await tally(6, (index) => from(routerUrl, `192.0.2.${index}`, 'wrong'))).toEqual({ 401: 3, 429: 3 });

  const [port] = await freePorts(1);
  const replica = await platform.installation.addReplica('router', { 'proxy-port': port });
  const proxy = `http://127.0.0.1:${port}`;
  const statuses = [];
  for (const address of ['2001:db8::1', '2001:db8::2', '2001:db8::3', '2001:db8::4', '2001:db8:0:1::1'])
    statuses.push((await from(proxy, address)).status);
  expect(statuses).toEqual([200, 200, 200, 429, 200]);
  expect((await from(proxy, '192.0.2.1', 'wrong')).status).toBe(401);
  await replica.stop();
});

test('guessing stops after 100 keys, while a key that the address has used goes on working', async () => {
  const auth = await createKeys(platform, { shop: 'used', mobile: 'unused' });
  const path = await guarded({ auth, rateLimit: { requests: 5, perSeconds: 3600, by: 'subject' } });
  expect(await tally(110, () => platform.call(path, withKey('revoked')))).toEqual({ 401: 110 });
  expect((await platform.call(path, withKey('used'))).status).toBe(200);
  expect(await tally(110, (index) => platform.call(path, withKey(`guess-${index}`)))).toMatchObject({ 401: 99 });
  expectProblem(await platform.call(path, withKey('unused')), 429, 'rate_limited');
  expect((await platform.call(path, withKey('used'))).status).toBe(200);
});

test('a queued call is counted once and outlasts its token, but passes the guards of a route that it moves to', async () => {
  const neverLoads = 'await new Promise(() => setInterval(() => {}, 1000)); export default () => "";';
  const { name } = await platform.createFunction(neverLoads, {}, '?verify=false');
  const rateLimit = { requests: 1, perSeconds: 3600, by: 'subject' };
  await platform.createRoute(`/${name}/*`, name, { auth: jwtOf(issuer), rateLimit });
  await platform.call(await guarded({ auth: jwtOf(issuer) }), withToken(await issuer.sign()));
  const exp = Math.ceil(Date.now() / 1000) + 5;
  const [stays, moves] = ['stays', 'moves'].map(async (sub) =>
    platform.call(`/${name}/${sub}`, withToken(await issuer.sign({ sub, exp }))),
  );
  const bothQueued = new RegExp(`^fission_router_queue_depth\\{.*"${name}".* 2$`, 'm');
  await eventually(async () => bothQueued.test((await send(`${platform.target.routerAdminUrl}/metrics`)).text));
  await platform.createRoute(`/${name}/moves`, name, { auth: await createKeys(platform, { shop: 'key' }) });
  await sleep(exp * 1000 - Date.now());

  await platform.write('PATCH', `/v1/functions/${name}`, { source: MIRROR, signature: 'http' });
  expect((await stays).json.headers['x-fission-subject']).toBe('stays');
  expectProblem(await moves, 401, 'unauthorized');
});

test("a namespace's route takes its own secret's keys, on its own host", async () => {
  const auth = await createKeys(platform, { shop: 'default-key' });
  const path = await guarded({ auth, cors: { origins: ['*'] } });
  await platform.write('POST', '/v1/namespaces', { metadata: { name: 'staging' } });
  const host = { host: 'staging.localhost' };
  const preflight = { ...host, origin: 'https://app.example.com', 'access-control-request-method': 'GET' };
  expectProblem(await platform.call(path, withKey('default-key', host)), 404, 'route_not_found');
  expectProblem(await platform.call(path, { method: 'OPTIONS', headers: preflight }), 404, 'route_not_found');

  const create = (collection: string, name: string, fields: object) =>
    platform.write('POST', `/v1/${collection}?namespace=staging`, { metadata: { name }, ...fields });
  await create('secrets', auth.apiKeys.secret, { data: { tester: 'staging-key' } });
  await create('functions', mirror, { environment: { name: 'node' }, source: MIRROR, signature: 'http' });
  await create('triggers/http', 'api', { urlpattern: path, function: { name: mirror }, auth });
  expect((await platform.call(path, withKey('staging-key', host))).json.headers['x-fission-subject']).toBe('tester');
  expect((await platform.call(path, withKey('default-key', host))).status).toBe(401);
  expect((await platform.call(path, withKey('staging-key'))).status).toBe(401);
});

test('the controller gives digests only, and only of a secret that the named route takes keys from', async () => {
  const [named, unnamed] = [await createKeys(platform, { shop: 'plain' }), await createKeys(platform, { db: 'plain' })];
  const { name: route } = await platform.createRoute(`/${uniqueName()}`, mirror, { auth: named });
  const queries = [named, unnamed].map(({ apiKeys }) => ({ namespace: 'default', secret: apiKeys.secret, route }));
  const reply = await platform.api('POST', '/internal/api-keys', { queries });
  expect(reply.json).toEqual([
    { salt: expect.any(String), digests: [[expect.any(String), 'shop']] },
    { unnamed: true },
  ]);
  expect(reply.text).not.toContain('plain');
});
