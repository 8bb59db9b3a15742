import { expect, test } from '@jest/globals';
import { MIRROR, saying } from '../support/calls.js';
import { expectProblem, uniqueName, useSharedPlatform } from '../support/platform.js';

const platform = useSharedPlatform();
const HTTP = { signature: 'http' };
const TRIGGERS = '/v1/triggers/http';

/** A host of the test's own leaves it the whole path space of a shared router. */
function site() {
  const host = `${uniqueName('site')}.test`;
  return {
    host,
    route: (urlpattern: string, name: string, fields = {}) =>
      platform.createRoute(urlpattern, name, { host, ...fields }),
    call: (path: string, { headers = {}, ...options }: any = {}) =>
      platform.call(path, { ...options, headers: { host, ...headers } }),
  };
}

test('parameters are whole segments, decoded once', async () => {
  const { name } = await platform.createFunction('module.exports = async ({ request }) => request.params;');
  const { route, call } = site();
  await route('/account/{userName}', name);
  await route('/items/{id:[0-9]+}/{tail:.*}', name);
  expect((await call('/account/a%2Fb')).json).toEqual({ userName: 'a/b' });
  expect((await call('/account/caf%C3%A9%2525/')).json).toEqual({ userName: 'café%25' });
  expect((await call(`/account/${'x'.repeat(3000)}`)).json.userName).toHaveLength(3000);
  expect((await call('/items/7/a/b')).json).toEqual({ id: '7', tail: 'a/b' });
  expect((await call('/items/7')).json).toEqual({ id: '7', tail: '' });
  for (const path of ['/account/a/b', '/account', '/items/7x']) expectProblem(await call(path), 404, 'route_not_found');
});

test('a literal wins in either order, a host wins over none, and methods fall through', async () => {
  const [a, b] = await Promise.all(['a', 'b'].map((text) => platform.createFunction(saying(text))));
  const routes = [
    ['/p/{id}', a.name, { methods: ['GET', 'PUT'] }] as const,
    ['/p/list', b.name, { methods: ['GET'] }] as const,
  ];
  for (const order of [routes, routes.toReversed()]) {
    const { route, call } = site();
    for (const [pattern, name, fields] of order) await route(pattern, name, fields);
    expect([(await call('/p/list')).text, (await call('/p/7')).text]).toEqual(['b', 'a']);
    expect((await call('/p/list', { method: 'PUT' })).text).toBe('a');
    expect((await call('/p/list', { method: 'HEAD' })).headers['content-length']).toBe('1');
    const refused = await call('/p/list', { method: 'DELETE' });
    expectProblem(refused, 405, 'method_not_allowed');
    expect(refused.headers.allow).toBe('GET, HEAD, PUT');
  }

  const { route, call } = site();
  await platform.createRoute(`/${a.name}`, a.name);
  expect((await call(`/${a.name}`)).text).toBe('a');
  await route('/*', b.name);
  expect([(await call(`/${a.name}`)).text, (await platform.call(`/${a.name}`)).text]).toEqual(['b', 'a']);
});

test('a route cannot be made twice, but can be changed and deleted', async () => {
  const [a, b] = await Promise.all(['a', 'b'].map((text) => platform.createFunction(saying(text))));
  const { host, route, call } = site();
  const trigger = await route('/p/{id}', a.name);
  const twin = { metadata: { name: uniqueName() }, host, urlpattern: '/p/{other}/', function: { name: b.name } };
  expectProblem(await platform.api('POST', TRIGGERS, twin), 409, 'route_conflict');
  await platform.write('PATCH', `${TRIGGERS}/${trigger.name}`, { function: { name: b.name } });
  expect((await call('/p/1')).text).toBe('b');
  await platform.write('DELETE', `${TRIGGERS}/${trigger.name}`);
  expectProblem(await call('/p/1'), 404, 'route_not_found');
});

test('no path is reserved, and bad patterns harm nothing', async () => {
  const { name } = await platform.createFunction(MIRROR, HTTP);
  const { host, route, call } = site();
  for (const pattern of ['/{anything}', '/v2/specialize', '/internal/*']) await route(pattern, name);
  for (const urlpattern of ['/a/{b', 'a', '/{x:[}', '/{x:(a+)+$}']) {
    const reply = await platform.api('POST', TRIGGERS, {
      metadata: { name: uniqueName() },
      host,
      urlpattern,
      function: { name },
    });
    expectProblem(reply, 400, 'invalid_argument');
    expect(reply.json.errors[0].field).toBe('urlpattern');
  }
  for (const url of ['/x', '/healthz', '/metrics', '/specialize', '/v2/specialize', `/internal/invoke/${name}`]) {
    expect((await call(url, { body: '{}' })).json).toMatchObject({ url, body: '{}' });
  }
  expect((await platform.api('GET', '/readyz')).status).toBe(200);
});

test('stripPrefix cuts what comes before the remainder', async () => {
  const { path } = await platform.deploy(MIRROR, HTTP, { stripPrefix: true });
  expect((await platform.call(`${path}/users/7?q=1`)).json).toMatchObject({
    url: '/users/7?q=1',
    headers: { 'x-forwarded-prefix': path, 'x-fission-full-url': `${path}/users/7?q=1` },
  });
  expect((await platform.call(path)).json.url).toBe('/');
});

test('a route can pin a version, and split calls between versions and functions', async () => {
  const [first, other] = await Promise.all(['v1', 'other'].map((text) => platform.createFunction(saying(text))));
  await platform.write('PATCH', `/v1/functions/${first.name}`, { source: saying('v2') });
  const { route, call } = site();
  await route('/pinned', first.name, { function: first });
  expect((await call('/pinned')).text).toBe('v1');

  const backends = [
    { function: first, weight: 3 },
    { function: { name: first.name }, weight: 1 },
    { function: { name: other.name }, weight: 1 },
  ];
  await route('/split', first.name, { function: undefined, backends });
  const counts = { v1: 0, v2: 0, other: 0 };
  for (let index = 0; index < 50; index++) counts[(await call('/split')).text]++;
  // Each router keeps its own round, so behind a load balancer each can be one call ahead.
  for (const [text, share] of Object.entries({ v1: 30, v2: 10, other: 10 })) {
    expect(Math.abs(counts[text] - share)).toBeLessThanOrEqual(2);
  }
});

test('the router answers preflights by itself, and marks answers for the allowed origins only', async () => {
  const origin = 'https://app.example';
  const { name } = await platform.createFunction(
    `module.exports = async () => ({ status: 200, headers: { 'access-control-allow-origin': '*', vary: 'Accept' } });`,
    { maxBodyBytes: 10 },
  );
  const { route, call } = site();
  const cors = { origins: [origin], credentials: true, exposeHeaders: ['x-total'], maxAgeSeconds: 60 };
  await route('/closed', name, { methods: ['PUT'], cors });
  await route('/open', name, { cors: { origins: ['*'], headers: ['content-type'] } });
  const preflight = (path: string, from: string) =>
    call(path, {
      method: 'OPTIONS',
      headers: { origin: from, 'access-control-request-method': 'PUT', 'access-control-request-headers': 'x-key' },
    });

  expect(await preflight('/closed', origin)).toMatchObject({
    status: 204,
    headers: {
      'access-control-allow-origin': origin,
      'access-control-allow-credentials': 'true',
      'access-control-allow-methods': 'PUT',
      'access-control-allow-headers': 'x-key',
      'access-control-max-age': '60',
    },
  });
  expect((await preflight('/closed', 'https://other.example')).headers['access-control-allow-origin']).toBeUndefined();
  expect((await preflight('/open', origin)).headers).toMatchObject({
    'access-control-allow-origin': '*',
    'access-control-allow-headers': 'content-type',
  });
  expect(await platform.instances(name)).toEqual([]);

  const put = (from: string, body = 'x') => call('/closed', { method: 'PUT', body, headers: { origin: from } });
  expect((await put(origin)).headers).toMatchObject({
    'access-control-allow-origin': origin,
    'access-control-expose-headers': 'x-total',
    vary: ['Accept', 'Origin'],
  });
  expect((await put('https://other.example')).headers['access-control-allow-origin']).toBeUndefined();
  expect(await put(origin, 'x'.repeat(11))).toMatchObject({
    status: 413,
    headers: { 'access-control-allow-origin': origin },
  });
});
