import { describe, expect, test } from '@jest/globals';
import { Etcd3 } from 'etcd3';
import { expectInvalid, functionBody, openWatch } from '../../support/api.js';
import { Etcd } from '../../support/etcd.mjs';
import { testWith } from '../../support/needs.js';
import { expectProblem, uniqueName } from '../../support/platform.js';
import { eventually } from '../../support/wait.mjs';
import { afterTest } from '../storage/drivers.js';
import { LoneController, useLoneController } from './lone-controller.js';

const controller = useLoneController({ 'router-domain': 'Functions.Example.com', 'max-per-namespace': 2 });
const api = controller.api.bind(controller);
const write = controller.write.bind(controller);
const read = async (path: string) => (await api('GET', path)).json;

async function createNamespace(fields: object = {}, name = uniqueName('team')): Promise<string> {
  await write('POST', '/v1/namespaces', { metadata: { name }, ...fields });
  return name;
}

const createFunction = (namespace: string, name = 'api', fields = {}) =>
  api('POST', `/v1/functions?namespace=${namespace}`, functionBody(name, fields));

const createRoute = (namespace: string, name: string, fields = {}) =>
  api('POST', `/v1/triggers/http?namespace=${namespace}`, {
    metadata: { name: uniqueName() },
    urlpattern: '/same',
    function: { name },
    ...fields,
  });

const statuses = (replies: { status: number }[]) => replies.map(({ status }) => status).sort();

describe('resources', () => {
  test('of one name are apart in each namespace, and refer only within it', async () => {
    const [one, other, name] = [await createNamespace(), await createNamespace(), uniqueName()];
    await write('POST', `/v1/secrets?namespace=${one}`, { metadata: { name }, data: { A: '1' } });
    await write('POST', '/v1/secrets', { metadata: { name }, data: { A: '2' } });
    expectInvalid(await createFunction(other, name, { secrets: [name] }), 'secrets[0]');
    const first = await createFunction(one, name, { secrets: [name] });
    expectInvalid(await createRoute(other, name), 'function.name');
    await createFunction(other, name, { maxQueued: 7 });
    expectInvalid(await createRoute(other, name, { function: first.json }), 'function.uid');
    expect(statuses([await createRoute(one, name), await createRoute(other, name)])).toEqual([201, 201]);
    expectProblem(await createRoute(one, name), 409, 'route_conflict');

    expectProblem(await api('GET', `/v1/functions/${name}`), 404, 'not_found');
    await write('DELETE', `/v1/functions/${name}?cascade=true&namespace=${one}`);
    expect(await read(`/v1/functions?namespace=${other}`)).toMatchObject([
      { metadata: { namespace: other }, maxQueued: 7 },
    ]);
    expect(await read(`/v1/triggers/http?namespace=${other}`)).toHaveLength(1);
  });

  test('are listed and watched by namespace, or all together in pages', async () => {
    // Keys of these would interleave if a namespace were only a prefix of a name.
    const stem = uniqueName('s');
    const namespaces = ['default', await createNamespace({}, `${stem}-b`), await createNamespace({}, stem)];
    const watches = await Promise.all(
      ['', `?namespace=${stem}`, '?namespace=*'].map((query) => openWatch(controller, query)),
    );
    const metadata = (name: string) => ({ name: `${stem}${name}`, labels: { stem } });
    for (const namespace of namespaces) {
      for (const name of ['', '-b']) await createFunction(namespace, '', { metadata: metadata(name) });
    }
    const ids = namespaces.flatMap((namespace) => [`${stem}.${namespace}`, `${stem}-b.${namespace}`]);

    const paged: string[] = [];
    for (let page = 0; page < 7; page++) {
      const after = paged.length > 0 ? `&after=${paged.at(-1)}` : '';
      const items = await read(`/v1/functions?namespace=*&label=stem=${stem}&limit=1${after}`);
      paged.push(...items.map(({ metadata }) => `${metadata.name}.${metadata.namespace}`));
    }
    expect(paged).toEqual(ids);
    expect(await read(`/v1/functions?label=stem=${stem}`)).toHaveLength(2);
    expect(await read(`/v1/functions?namespace=${stem}&after=${stem}`)).toMatchObject([{ metadata: metadata('-b') }]);

    const seen = () => watches.map(({ events }) => events.map(({ name, namespace }) => `${name}.${namespace}`));
    await eventually(() => expect(seen()).toEqual([ids.slice(0, 2), ids.slice(4), ids]));
    for (const watch of watches) watch.close();
  });

  test('never land in another namespace than the one that was meant', async () => {
    const team = await createNamespace();
    expectProblem(await createFunction('mistyped'), 404, 'not_found');
    expectProblem(await api('GET', '/v1/functions?namespace=mistyped'), 404, 'not_found');
    expectInvalid(
      await createFunction('default', '', { metadata: { name: 'a', namespace: team } }),
      'metadata.namespace',
    );
    for (const bad of ['', '*', 'A', 'a/b', 'a.b', `${team}&namespace=default`]) {
      expectInvalid(await createFunction(bad), 'namespace');
    }
    await createFunction(team);
    const path = `/v1/functions/api?namespace=${team}`;
    expect((await api('PUT', path, await read(path))).status).toBe(200);
  });
});

describe('a host', () => {
  test('is the name before --router-domain, unless others are given', async () => {
    const team = await createNamespace();
    expect((await read(`/v1/namespaces/${team}`)).hosts).toEqual([`${team}.functions.example.com`]);
    await write('PATCH', `/v1/namespaces/${team}`, { hosts: [`${team}.Test`, `${team}.test`] });
    expect((await read(`/v1/namespaces/${team}`)).hosts).toEqual([`${team}.test`]);
    await createNamespace({ hosts: [`${team}.functions.example.com`] });
  });

  test('belongs to one namespace, and only its routes can name it', async () => {
    const [host, name] = [`${uniqueName()}.test`, uniqueName()];
    const [owner, other] = [await createNamespace({ hosts: [host] }), await createNamespace()];
    expectProblem(await api('PATCH', `/v1/namespaces/${other}`, { hosts: [host.toUpperCase()] }), 409, 'host_conflict');
    for (const namespace of [other, 'default']) {
      await createFunction(namespace, name);
      const refusal = await createRoute(namespace, name, { host: host.toUpperCase() });
      expectInvalid(refusal, 'host');
      expect(refusal.text).not.toContain(owner);
    }
    expectInvalid(await createRoute(other, name, { host: 'unlisted.test' }), 'host');

    await createFunction(owner);
    expect((await createRoute(owner, 'api', { host })).status).toBe(201);
    expectProblem(await api('PATCH', `/v1/namespaces/${owner}`, { hosts: [] }), 409, 'host_conflict');
    expect((await createRoute('default', name, { host: `old.${host}` })).status).toBe(201);
    expectProblem(await api('PATCH', `/v1/namespaces/${other}`, { hosts: [`old.${host}`] }), 409, 'host_conflict');
  });

  test('goes to only one of a route and two namespaces that take it at once', async () => {
    const name = uniqueName();
    await createFunction('default', name);
    for (let round = 0; round < 10; round++) {
      const host = `${uniqueName()}.test`;
      const claim = () => api('POST', '/v1/namespaces', { metadata: { name: uniqueName() }, hosts: [host] });
      const replies = await Promise.all([claim(), createRoute('default', name, { host }), claim()]);
      expect(replies.filter(({ status }) => status === 201)).toHaveLength(1);
    }
  });
});

test('quota.functions holds for creations at once, and leaves what exists alone', async () => {
  const team = await createNamespace({ quota: { functions: 3 } });
  const replies = await Promise.all([...'abcdefgh'].map((name) => createFunction(team, name)));
  expect(statuses(replies)).toEqual([201, 201, 201, 403, 403, 403, 403, 403]);
  await write('PATCH', `/v1/namespaces/${team}`, { quota: { functions: 0 } });
  const [{ metadata }] = await read(`/v1/functions?namespace=${team}`);
  await write('PATCH', `/v1/functions/${metadata.name}?namespace=${team}`, { maxQueued: 1 });
  expectProblem(await createFunction(team, 'more'), 403, 'quota_exceeded');
});

test('--max-per-namespace bounds each other kind, except in default', async () => {
  const team = await createNamespace();
  const createSecret = (namespace: string, name = uniqueName()) =>
    api('POST', `/v1/secrets?namespace=${namespace}`, { metadata: { name }, data: {} });
  for (const name of 'abc') {
    expect(statuses([await createFunction(team, name), await createSecret('default')])).toEqual([201, 201]);
  }
  for (const name of 'ab') {
    const route = await createRoute(team, name, { urlpattern: `/${name}` });
    expect(statuses([route, await createSecret(team, name)])).toEqual([201, 201]);
  }
  expectProblem(await createRoute(team, 'c'), 403, 'quota_exceeded');
  expectProblem(await createSecret(team), 403, 'quota_exceeded');
  await write('PATCH', `/v1/secrets/a?namespace=${team}`, { data: { A: '1' } });
  await write('DELETE', `/v1/secrets/b?namespace=${team}`);
  expect((await createSecret(team)).status).toBe(201);
});

test('an environment is used only by its namespaces, and cannot leave one that uses it', async () => {
  const [team, name] = [await createNamespace(), uniqueName('env')];
  const path = `/v1/environments/${name}`;
  const create = () => createFunction(team, 'api', { environment: { name } });
  const whileMissing = await create();
  await write('POST', '/v1/environments', { metadata: { name }, runtime: 'node' });
  expect([(await read(path)).namespaces, (await read('/v1/environments/node')).namespaces]).toEqual([
    ['default'],
    ['*'],
  ]);
  expect((await create()).json.errors).toEqual(whileMissing.json.errors);

  await write('PATCH', path, { namespaces: ['*'] });
  const old = (await create()).json;
  expectProblem(await api('PATCH', path, { namespaces: ['default'] }), 409, 'in_use');
  await write('PATCH', path, { namespaces: [team] });
  await write('PATCH', `/v1/functions/api?namespace=${team}`, { environment: { name: 'node' } });
  await write('PATCH', path, { namespaces: ['default'] });
  expectInvalid(await createRoute(team, 'api', { function: old }), 'function.name');
  expectInvalid(await api('POST', `/v1/functions/api/rollback?namespace=${team}`, {}), 'environment.name');
});

test('only an empty namespace can be deleted, and a new one of its name inherits nothing', async () => {
  const [team, name] = [await createNamespace(), uniqueName('env')];
  await write('POST', '/v1/environments', { metadata: { name }, runtime: 'node', namespaces: ['default', team] });
  await write('POST', `/v1/secrets?namespace=${team}`, { metadata: { name: 'keys' }, data: {} });
  const refusal = await api('DELETE', `/v1/namespaces/${team}`);
  expectProblem(refusal, 409, 'in_use');
  expect(refusal.json.detail).toContain('secret "keys"');
  expectProblem(await api('DELETE', '/v1/namespaces/default'), 409, 'in_use');

  await write('DELETE', `/v1/secrets/keys?namespace=${team}`);
  await write('DELETE', `/v1/namespaces/${team}`);
  await createNamespace({}, team);
  expect((await read(`/v1/environments/${name}`)).namespaces).toEqual(['default']);
});

test('a deletion ends even if an environment that lists the namespace is no longer valid', async () => {
  const before = await new LoneController().prepare({ 'allowed-service-accounts': 'reader' });
  afterTest(() => before.destroy());
  await before.bundle.start();
  await before.write('POST', '/v1/namespaces', { metadata: { name: 'gone' } });
  const environment = { runtime: 'node', serviceAccountName: 'reader', namespaces: ['gone'] };
  await before.write('POST', '/v1/environments', { metadata: { name: 'own' }, ...environment });
  await before.bundle.stop();

  const after = await new LoneController().prepare({ 'data-dir': before.dataDir });
  afterTest(() => after.destroy());
  await after.bundle.start();
  await after.write('DELETE', '/v1/namespaces/gone');
  expect((await after.api('GET', '/v1/environments/own')).json).toMatchObject({ ...environment, namespaces: [] });
});

testWith('etcd', 'a deletion that was cut short is finished before the name is used again', async () => {
  const etcd = await Etcd.create();
  afterTest(() => etcd.destroy());
  const client = new Etcd3({ hosts: etcd.url });
  afterTest(() => client.close());
  const own = await new LoneController().prepare({ 'etcd-url': etcd.url });
  afterTest(() => own.destroy());
  await own.bundle.start();
  await own.write('POST', '/v1/environments', { metadata: { name: 'own' }, runtime: 'node', namespaces: ['gone'] });
  await client.put('/fission/retired/gone').value('{}');

  await own.write('POST', '/v1/namespaces', { metadata: { name: 'gone' } });
  expect((await own.api('GET', '/v1/environments/own')).json.namespaces).toEqual([]);
  expect(await client.get('/fission/retired/gone').string()).toBeNull();
});
