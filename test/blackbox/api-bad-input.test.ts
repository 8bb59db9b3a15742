import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { expectInvalid, functionBody } from '../support/api.js';
import { saying } from '../support/calls.js';
import { expectProblem, uniqueName, useSharedPlatform } from '../support/platform.js';

const platform = useSharedPlatform();
const api = platform.api.bind(platform);
const NO_UID = '00000000-0000-4000-8000-000000000000';
const code = (text: string) => ({ source: undefined, code: text });

async function expectRefused(collection: string, body: any, fields: string[]) {
  const name = uniqueName();
  expectInvalid(await api('POST', collection, { metadata: { name }, ...body }), ...fields);
  expect((await api('GET', `${collection}/${name}`)).status).toBe(404);
}

test.each<[object, ...string[]]>([
  [{ metadata: { name: 'a/b' } }, 'metadata.name'],
  [
    { metadata: { name: 'x'.repeat(64), labels: { 'a b': 'c' }, colour: 1 } },
    'metadata.name',
    'metadata.labels',
    'metadata.colour',
  ],
  [{ metadata: undefined }, 'metadata.name'],
  [{ metadata: [] }, 'metadata'],
  [{ environment: 'node' }, 'environment'],
  [{ environment: { name: 'missing' }, secrets: ['missing'] }, 'environment.name', 'secrets[0]'],
  [{ ...code('not base64!'), timeoutSeconds: '5' }, 'code', 'timeoutSeconds'],
  [code('AAAAA'), 'code'],
  [code(''), 'code'],
  [{ source: undefined }, 'code'],
  [{ code: 'AAAA' }, 'code'],
  [{ source: 7 }, 'source'],
  [{ filename: '../x.js', entrypoint: '../x.handler' }, 'filename', 'entrypoint'],
  [{ signature: 'grpc', maxQueued: 1.5, maxInstances: 0 }, 'signature', 'maxQueued', 'maxInstances'],
  [{ minInstances: 3, maxInstances: 2 }, 'minInstances'],
  [{ env: { 'A=B': 'c' }, secrets: 'one' }, 'env', 'secrets'],
  [{ env: { A: 'a\0b' } }, 'env'],
  [{ constructor: 1, key: 2, toString: 3 }, 'constructor', 'key', 'toString'],
])('a function with %j', (fields, ...bad) => {
  const { metadata: _, ...valid } = functionBody();
  return expectRefused('/v1/functions', { ...valid, ...fields }, bad);
});

test.each<[object, ...string[]]>([
  [{ runtime: undefined }, 'runtime'],
  [{ runtime: 'cobol', runContainerImageUrl: 'two words' }, 'runtime', 'runContainerImageUrl'],
  [{ runContainerImageUrl: 'ghcr.io/fission/python-env' }, 'runtime'],
  [{ pool: { min: 5, max: 2 }, serviceAccountName: 'admin' }, 'pool.min', 'serviceAccountName'],
  [
    { resources: { limits: { memory: 'lots' } }, tolerations: [{}, { effect: 'Soon' }] },
    'resources.limits',
    'tolerations[1].effect',
  ],
  [{ tolerations: [[]], builder: { command: 'make' } }, 'tolerations', 'builder.command'],
  [{ builder: { secrets: ['missing'] } }, 'builder.secrets[0]'],
])('an environment with %j', (fields, ...bad) =>
  expectRefused('/v1/environments', { runtime: 'node', ...fields }, bad),
);

test('a bad trigger', async () => {
  const { name } = await platform.createFunction(saying('a'));
  const split = (...backends) => ({ function: undefined, backends });
  const cases: [object, ...string[]][] = [
    [{ function: { name: 'missing' } }, 'function.name'],
    [{ function: { name, uid: NO_UID } }, 'function.uid'],
    [{ function: undefined }, 'function'],
    [{ urlpattern: '/{open', methods: ['get'], host: 'https://a.example' }, 'urlpattern', 'methods', 'host'],
    [{ urlpattern: undefined }, 'urlpattern'],
    [{ backends: [{ function: { name }, weight: 1 }] }, 'backends'],
    [split({ function: { name }, weight: 0 }), 'backends'],
    [
      split({ function: { name }, weight: 1 }, { function: { name: 'missing' }, weight: 1 }),
      'backends[1].function.name',
    ],
    [split({ weight: -1 }), 'backends[0].function', 'backends[0].weight'],
    [{ cors: { origins: ['*'], credentials: true } }, 'cors.credentials'],
    [{ cors: { origins: ['https://a.example/'], headers: ['a\r\nb'] } }, 'cors.origins', 'cors.headers'],
  ];
  for (const [fields, ...bad] of cases) {
    await expectRefused('/v1/triggers/http', { urlpattern: `/${name}`, function: { name }, ...fields }, bad);
  }
  await platform.write('DELETE', `/v1/functions/${name}`);
});

test('an image needs a backend that runs images, unless it is a stock one', async () => {
  const create = (image) =>
    api('POST', '/v1/environments', { metadata: { name: uniqueName() }, runContainerImageUrl: image });
  expect((await create('ghcr.io/fission/node-env')).status).toBe(201);
  const other = await create('example.com/go-env:1');
  if (platform.target.backend === 'process') expectInvalid(other, 'runContainerImageUrl');
  else expect(other.status).toBe(201);
});

test('bad bodies, queries and names change nothing', async () => {
  const { name, uid } = await platform.createFunction(saying('a'));
  const path = `/v1/functions/${name}`;
  const raw = (method, url, body, type = 'application/json') =>
    api(method, url, undefined, { body, headers: { 'content-type': type } });
  const deep = `${'{"env":'.repeat(50_000)}1${'}'.repeat(50_000)}`;
  for (const body of ['{', '[]', 'null', '"text"', ' ', Buffer.from('{"env":{"A":"\xff"}}', 'latin1'), deep]) {
    expectInvalid(await raw('PATCH', path, body), 'body');
  }
  expectInvalid(await raw('PATCH', path, '{"__proto__":{"maxQueued":1}}'), '__proto__');
  expectInvalid(await raw('PATCH', path, '{}', 'application/x-www-form-urlencoded'), 'body');
  expectInvalid(await raw('POST', `${path}/rollback`, JSON.stringify({ uid }), 'text/plain'), 'body');
  expectInvalid(await api('PUT', path, functionBody('another')), 'metadata.name');
  expectInvalid(await api('PATCH', path, { environment: null }), 'environment');
  expectInvalid(await api('PATCH', `${path}?verfy=true`, {}), 'verfy');
  expectInvalid(await api('PATCH', `${path}?verify=maybe`, {}), 'verify');
  expectInvalid(await api('DELETE', `${path}?cascade=yes`), 'cascade');
  expectProblem(
    await api('PATCH', path, { env: { A: 'x'.repeat(40_000), B: 'x'.repeat(40_000) } }),
    413,
    'payload_too_large',
  );
  for (const query of ['limit=0', 'limit=x', 'label=team'])
    expectInvalid(await api('GET', `/v1/functions?${query}`), query.split('=')[0]);
  expectInvalid(await api('GET', `${path}?uid=a&uid=b`), 'uid');
  for (const odd of ['a%2Fb', '%00', 'x'.repeat(2000), `${name}?uid=%00x`, `${name}?uid=${'%E2%82%AC'.repeat(256)}`]) {
    expect([400, 404]).toContain((await api('GET', `/v1/functions/${odd}`)).status);
  }
  expect((await api('GET', `${path}/versions`)).json).toHaveLength(1);

  const withMark = await raw(
    'PATCH',
    path,
    '\ufeff{"maxQueued": 7}\r\n',
    'application/merge-patch+json; charset=utf-8',
  );
  expect([withMark.status, (await api('GET', path)).json.maxQueued]).toEqual([200, 7]);
});

test('any JSON in any field is refused or stored, and never breaks a list', async () => {
  const { name } = await platform.createFunction(saying('a'));
  const environment = await platform.write('POST', '/v1/environments', { metadata: { name }, runtime: 'node' });
  const route = await platform.createRoute(`/${name}`, name);
  const fields = {
    [`functions/${name}`]: 'metadata environment code source filename entrypoint env secrets idleSeconds status',
    [`environments/${environment.name}`]: 'pool env resources tolerations imagePullSecrets podLabels builder',
    [`triggers/http/${route.name}`]: 'urlpattern methods host cors function backends',
  };
  const targets = Object.entries(fields).flatMap(([path, names]) => names.split(' ').map((field) => [path, field]));
  const patch = async ([path, field], value) => {
    expect([200, 400]).toContain((await api('PATCH', `/v1/${path}`, { [field]: value })).status);
  };
  await fc.assert(fc.asyncProperty(fc.constantFrom(...targets), fc.jsonValue({ maxDepth: 3 }), patch), {
    seed: 1,
    numRuns: 150,
  });
  for (const path of ['functions', 'environments', 'triggers/http'])
    expect((await api('GET', `/v1/${path}`)).status).toBe(200);
});

test("a change refuses another request's query parameter", async () => {
  const { name, uid } = await platform.createFunction(saying('a'));
  const path = `/v1/functions/${name}`;
  await platform.write('PATCH', path, { maxQueued: 1 });
  const route = `/v1/triggers/http/${(await platform.createRoute(`/${name}`, name)).name}`;
  expectInvalid(await api('PATCH', `${route}?promote=false`, { stripPrefix: true }), 'promote');
  expectInvalid(await api('DELETE', `${route}?cascade=true`), 'cascade');
  expectInvalid(await api('DELETE', `${path}?uid=${uid}&cascade=true`), 'uid');
  expectInvalid(await api('POST', `${path}/rollback?uid=${uid}`), 'uid');
  expectInvalid(await api('PATCH', `${path}?uid=${uid}`, {}), 'uid');
  expect((await api('GET', `${path}/versions`)).json).toHaveLength(2);
  expect((await api('GET', `${route}/versions`)).json).toHaveLength(1);
});
