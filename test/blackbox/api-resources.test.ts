import { describe, expect, test } from '@jest/globals';
import { expectInvalid, functionBody } from '../support/api.js';
import { saying } from '../support/calls.js';
import { expectProblem, uniqueName, useSharedPlatform } from '../support/platform.js';

const platform = useSharedPlatform();
const api = platform.api.bind(platform);
const target = async () => ({ name: (await platform.createFunction(saying('target'))).name });

describe.each([
  ['/v1/functions', async () => functionBody(), 'timeoutSeconds', 60, 5],
  ['/v1/environments', async () => ({ runtime: 'node' }), 'env', {}, { A: 'b' }],
  [
    '/v1/triggers/http',
    async () => ({ urlpattern: `/${uniqueName()}`, function: await target() }),
    'stripPrefix',
    false,
    true,
  ],
])('%s', (collection, fields, field, initial, changed) => {
  async function create(labels = {}, name = uniqueName()) {
    const body = { ...(await fields()), metadata: { name, labels } };
    const reply = await api('POST', collection, body);
    expect([reply.status, reply.json]).toEqual([201, { name, uid: expect.any(String) }]);
    return { ...reply.json, body, path: `${collection}/${name}` };
  }

  test('create, read, replace, patch, roll back and delete, each write making a version', async () => {
    const { name, uid, body, path } = await create({ team: 'a' });
    expectProblem(await api('POST', collection, body), 409, 'already_exists');
    const first = await api('GET', path);
    expect(first.json).toMatchObject({ metadata: { name, uid, labels: { team: 'a' } }, [field]: initial });
    expect(first.headers.etag).toBe(`"${uid}"`);

    const replaced = await platform.write('PUT', path, { ...first.json, [field]: changed });
    const patched = await platform.write('PATCH', path, { metadata: { labels: { team: null, tier: 'b' } } });
    const third = (await api('GET', path)).json;
    expect([third[field], third.metadata.labels]).toEqual([changed, { tier: 'b' }]);
    expect((await api('GET', `${path}?uid=${uid}`)).json[field]).toEqual(initial);

    const undone = await platform.write('POST', `${path}/rollback`);
    expect((await api('GET', path)).json.metadata).toMatchObject({ uid: undone.uid, labels: { team: 'a' } });
    const restored = await platform.write('POST', `${path}/rollback`, { uid });
    expect((await api('GET', path)).json[field]).toEqual(initial);
    const versions = (await api('GET', `${path}/versions`)).json.map(({ metadata }) => metadata.uid);
    expect(versions).toEqual([uid, replaced.uid, patched.uid, undone.uid, restored.uid]);
    expect(new Set(versions).size).toBe(5);

    expect((await api('DELETE', path)).status).toBe(204);
    for (const [method, rest] of [
      ['GET', ''],
      ['GET', '/versions'],
      ['PUT', ''],
      ['PATCH', ''],
      ['POST', '/rollback'],
      ['DELETE', ''],
    ]) {
      const json = method === 'PUT' ? body : method === 'PATCH' ? {} : undefined;
      expectProblem(await api(method, path + rest, json), 404, 'not_found');
    }
    await create({}, name);
    expect((await api('GET', `${path}/versions`)).json).toHaveLength(1);
    expectProblem(await api('GET', `${path}?uid=${uid}`), 404, 'not_found');
    expectInvalid(await api('POST', `${path}/rollback`), 'uid');
    expectInvalid(await api('POST', `${path}/rollback`, { uid }), 'uid');
  });

  test('a stale If-Match stops every kind of write', async () => {
    const { uid, body, path } = await create();
    const headers = { 'if-match': `"${uid}"` };
    const racing = await Promise.all([1, 2, 3].map(() => api('PATCH', path, {}, { headers })));
    expect(racing.map(({ status }) => status).sort()).toEqual([200, 412, 412]);
    expectProblem(await api('PUT', path, body, { headers }), 412, 'version_mismatch');
    expectProblem(await api('POST', `${path}/rollback`, {}, { headers }), 412, 'version_mismatch');
    expectProblem(
      await api('DELETE', path.startsWith('/v1/functions/') ? `${path}?cascade=true` : path, undefined, { headers }),
      412,
      'version_mismatch',
    );
    expect((await api('GET', `${path}/versions`)).json).toHaveLength(2);
  });

  test('lists are sorted by name, filtered by label and paged', async () => {
    const group = uniqueName('group');
    for (const letter of 'cab') await create({ group, note: letter === 'b' ? 'x=y' : '' }, `${group}-${letter}`);
    const names = async (query) =>
      (await api('GET', `${collection}?label=group=${group}${query}`)).json.map(({ metadata }) => metadata.name.at(-1));
    expect(await names('')).toEqual(['a', 'b', 'c']);
    expect(await names('&limit=2')).toEqual(['a', 'b']);
    expect(await names(`&after=${group}-a&limit=1`)).toEqual(['b']);
    expect(await names('&label=note=x=y')).toEqual(['b']);
    const page = await api('GET', `${collection}?after=${group}&limit=1`);
    expect(page.json.map(({ metadata }) => metadata.name)).toEqual([`${group}-a`]);
    expect(page.json[0]).not.toHaveProperty('code');
    expect(page.headers['x-fission-revision']).toBeTruthy();
  });
});

test('patches that race are all kept', async () => {
  const { name } = await target();
  const keys = Array.from({ length: 10 }, (_, index) => `KEY_${index}`);
  await Promise.all(keys.map((key) => platform.write('PATCH', `/v1/functions/${name}`, { env: { [key]: 'set' } })));
  expect(Object.keys((await api('GET', `/v1/functions/${name}`)).json.env).sort()).toEqual(keys);
});

test('the built-in environments exist, and the installation describes itself', async () => {
  for (const runtime of ['node', 'python', 'shell', 'go']) {
    const { json } = await api('GET', `/v1/environments/${runtime}`);
    expect(json).toMatchObject({ runtime, pool: { min: 3, max: 20, idleSeconds: 3600 } });
    expect(json).not.toHaveProperty('runContainerImageUrl');
  }
  expect((await api('GET', '/v1/info')).json).toEqual({
    version: expect.stringMatching(/^\d+\./),
    routerUrl: expect.stringMatching(/^http/),
    backend: platform.target.backend,
  });
  expect((await api('GET', '/')).headers.location).toBe('console/');
});

describe('references', () => {
  test('what is in use cannot be deleted, and a cascade takes the triggers along', async () => {
    const [secret, environment] = [uniqueName('secret'), uniqueName('env')];
    await platform.write('POST', '/v1/secrets', { metadata: { name: secret }, data: {} });
    await platform.write('POST', '/v1/environments', {
      metadata: { name: environment },
      runtime: 'node',
      pool: { min: 0 },
    });
    const { name } = await platform.createFunction(saying('a'), {
      environment: { name: environment },
      secrets: [secret],
    });
    const routes = await Promise.all(Array.from({ length: 18 }, (_, n) => platform.createRoute(`/${name}/${n}`, name)));

    for (const [path, user] of [
      [`secrets/${secret}`, name],
      [`environments/${environment}`, name],
      [`functions/${name}`, routes[0].name],
    ]) {
      const reply = await api('DELETE', `/v1/${path}`);
      expectProblem(reply, 409, 'in_use');
      expect(reply.json.detail).toContain(user);
    }
    await platform.write('PATCH', `/v1/functions/${name}`, { secrets: [] });
    await platform.write('DELETE', `/v1/secrets/${secret}`);
    expectInvalid(await api('POST', `/v1/functions/${name}/rollback`), 'secrets[0]');

    await platform.write('DELETE', `/v1/functions/${name}?cascade=true`);
    for (const route of routes) expect((await api('GET', `/v1/triggers/http/${route.name}`)).status).toBe(404);
    await platform.write('DELETE', `/v1/environments/${environment}`);
    await platform.createRoute(`/${name}/0`, (await target()).name);
  });

  test('a pinned version keeps its secrets', async () => {
    const secret = uniqueName('secret');
    await platform.write('POST', '/v1/secrets', { metadata: { name: secret }, data: {} });
    const { name, uid } = await platform.createFunction(saying('a'), { secrets: [secret] });
    const route = await platform.createRoute(`/${name}`, name, { function: { name, uid } });
    await platform.write('PATCH', `/v1/functions/${name}`, { secrets: [] });
    expectProblem(await api('DELETE', `/v1/secrets/${secret}`), 409, 'in_use');
    await platform.write('PATCH', `/v1/triggers/http/${route.name}`, { function: { uid: null } });
    await platform.write('DELETE', `/v1/secrets/${secret}`);
  });

  test('of a deletion and a new trigger that race, exactly one wins', async () => {
    for (let round = 0; round < 5; round++) {
      const { name } = await target();
      const [deleted, created] = await Promise.all([
        api('DELETE', `/v1/functions/${name}`),
        api('POST', '/v1/triggers/http', { metadata: { name }, urlpattern: `/${name}`, function: { name } }),
      ]);
      expect(['204 400', '409 201']).toContain(`${deleted.status} ${created.status}`);
    }
  });

  test('routes conflict when host and pattern are equal and methods overlap', async () => {
    const { name } = await target();
    const attempt = (pattern, fields = {}) =>
      api('POST', '/v1/triggers/http', {
        metadata: { name: uniqueName() },
        urlpattern: `/${name}${pattern}`,
        function: { name },
        ...fields,
      });
    const first = (await attempt('/{id}', { methods: ['GET', 'PUT'] })).json.name;
    const conflict = await attempt('/{other}/', { methods: ['PUT'] });
    expectProblem(conflict, 409, 'route_conflict');
    expect(conflict.json.detail).toContain(first);
    expectProblem(await attempt('/{id}'), 409, 'route_conflict');
    expect((await attempt('/{id}', { methods: ['POST'] })).status).toBe(201);
    expect((await attempt('/{id}', { host: 'a.example' })).status).toBe(201);
    expectProblem(await attempt('/{id}', { host: 'A.example' }), 409, 'route_conflict');

    const path = `/v1/triggers/http/${first}`;
    expectProblem(await api('PATCH', path, { methods: ['POST'] }), 409, 'route_conflict');
    await platform.write('PATCH', path, { function: await target() });
    await platform.write('PATCH', path, { urlpattern: `/${name}/moved` });
    expect((await attempt('/{id}', { methods: ['GET'] })).status).toBe(201);
    expectProblem(await api('POST', `${path}/rollback`), 409, 'route_conflict');
  });
});

test('validate fills in the defaults and stores nothing', async () => {
  const validate = (kind, resource) => api('POST', '/v1/validate', { kind, resource });
  const body = functionBody(uniqueName(), { environment: { name: 'not-yet' } });
  const { json } = await validate('function', body);
  expect(json).toMatchObject({ metadata: { ...body.metadata, labels: {} }, timeoutSeconds: 60 });
  expect((await api('GET', `/v1/functions/${body.metadata.name}`)).status).toBe(404);
  expect((await validate('secret', { metadata: body.metadata, data: { A: 'b' } })).json).not.toHaveProperty('data');
  expectInvalid(await validate('function', { ...body, minInstances: 30 }), 'minInstances');
  expectInvalid(await validate('pod', []), 'kind', 'resource');
});
