import { afterEach, expect, test } from '@jest/globals';
import { jsonLines } from '../../support/api.js';
import { makeTarGz } from '../../support/archives.js';
import { saying } from '../../support/calls.js';
import { expectProblem, uniqueName } from '../../support/platform.js';
import { useLoneController } from './lone-controller.js';

const controller = useLoneController({ backend: 'kubernetes', 'allowed-service-accounts': 'reader,writer' });
afterEach(() => controller.cleanUp());

const OUTPUT = makeTarGz({ 'index.js': saying('built') });
const TYPESCRIPT = { filename: 'main.ts' };
const read = async ({ name, uid }) => (await controller.api('GET', `/v1/functions/${name}?uid=${uid}`)).json;
const pending = async () => (await controller.api('GET', '/internal/pending')).json;
const report = (version, fields) => controller.write('POST', '/internal/build-result', { ...version, ...fields });
const patch = ({ name }, query, fields = {}) => controller.write('PATCH', `/v1/functions/${name}${query}`, fields);

function uploadOutput(version, body = OUTPUT, purpose = 'upload', type = 'application/gzip') {
  const headers = {
    authorization: `Bearer ${controller.ticket(version, purpose)}`,
    'content-type': type,
  };
  return controller.api('PUT', '/internal/build-output', undefined, { body, headers });
}

test('a ticket is good once, for its own instance, version and purpose', async () => {
  const version = await controller.createFunction(saying('one'), { env: { A: 'b' }, entrypoint: 'main' });
  await patch(version, '', { source: saying('two') });
  const ticket = controller.ticket(version, 'run');
  expectProblem(await controller.redeem(ticket, 'other'), 401, 'unauthorized');
  const { manifest, content } = await controller.redeem(ticket);
  expect(manifest).toMatchObject({
    ...version,
    format: 'file',
    size: content.length,
    env: { A: 'b' },
    entrypoint: 'main',
  });
  expect(content.toString()).toBe(saying('one'));

  const expired = controller.ticket(version, 'run', { expires: 1 });
  for (const bad of [ticket, expired, controller.ticket(version, 'upload'), 'nonsense', undefined as never]) {
    expectProblem(await controller.redeem(bad), 401, 'unauthorized');
  }
  expectProblem(await uploadOutput(version, OUTPUT, 'run'), 401, 'unauthorized');
});

test.each([
  [{ runtime: 'node', builder: { image: 'fission/node-builder', command: ['build'] } }, 'ready'],
  [{ runtime: 'node', builder: { image: 'example.com/builder' } }, 'pending'],
  [{ runContainerImageUrl: 'fission/php-env', builder: { image: 'fission/php-builder' } }, 'pending'],
])('on Kubernetes, code that gives our builders no work is in %j %s', async (fields, status) => {
  const environment = { name: uniqueName('env') };
  await controller.write('POST', '/v1/environments', { metadata: environment, ...fields });
  expect(await read(await controller.createFunction('code', { environment }))).toMatchObject({ status });
});

test.each([
  ['code', 'a.js'],
  ['other', undefined],
])('a single file that a build leaves as "%s" has the filename %s', async (output, filename) => {
  const environment = { name: uniqueName('env') };
  const builder = { image: 'example.com/builder' };
  await controller.write('POST', '/v1/environments', { metadata: environment, runtime: 'node', builder });
  const version = await controller.createFunction('code', { environment, filename: 'a.js' });
  await uploadOutput(version, Buffer.from(output), 'upload', 'application/octet-stream');
  const { manifest, content } = await controller.redeem(controller.ticket(version, 'run'));
  expect([manifest.format, manifest.filename, String(content)]).toEqual(['file', filename, output]);
});

test('a version is built, then verified, and only then live', async () => {
  const secret = async (data) =>
    (await controller.write('POST', '/v1/secrets', { metadata: { name: uniqueName() }, data })).name;
  const builder = { parameters: { MODE: 'fast' }, secrets: [await secret({ REGISTRY: 'for builds' })] };
  const environment = { name: uniqueName('env') };
  await controller.write('POST', '/v1/environments', {
    metadata: environment,
    runtime: 'node',
    builder,
    serviceAccountName: 'reader',
  });
  const fields = { ...TYPESCRIPT, environment, secrets: [await secret({ KEY: 'for calls' })] };
  const version = await controller.createFunction('source', fields, '?verify=true');

  expect(await pending()).toEqual([
    { ...version, namespace: 'default', step: 'build', environment: environment.name, runtime: 'node', builder },
  ]);
  expectProblem(await controller.redeem(controller.ticket(version, 'run')), 503, 'function_not_ready');
  const source = await controller.redeem(controller.ticket(version, 'build'));
  expect([source.content.toString(), source.manifest.env]).toEqual([
    'source',
    { MODE: 'fast', REGISTRY: 'for builds' },
  ]);

  expectProblem(await uploadOutput(version, makeTarGz({ '../out': 'a' })), 400, 'invalid_argument');
  expect((await uploadOutput(version)).status).toBe(204);
  await report(version, { step: 'build', log: [{ message: 'compiled' }] });
  expect(await pending()).toMatchObject([{ ...version, step: 'verify' }]);
  expect(await read(version)).not.toHaveProperty('liveUid');
  const built = await controller.redeem(controller.ticket(version, 'run'));
  expect([built.content.equals(OUTPUT), built.manifest.format, built.manifest.env]).toEqual([
    true,
    'tar.gz',
    { KEY: 'for calls' },
  ]);

  await report(version, { step: 'verify' });
  await report(version, { step: 'verify', error: 'too late to count' });
  expect((await uploadOutput(version, makeTarGz({ late: 'a' }))).status).toBe(204);
  expect(await read(version)).toMatchObject({ status: 'ready', liveUid: version.uid });
  expect([await pending(), controller.blobs().length]).toEqual([[], 3]);
  const log = await controller.api('GET', `/v1/functions/${version.name}/build-logs`);
  expect(jsonLines(log.text)).toMatchObject([
    { message: 'compiled' },
    { message: expect.stringMatching(/no load pack yet/) },
  ]);

  // The output serves until the builder changes, and a rollback even then.
  expect((await read(await patch(version, '', { maxQueued: 1 }))).status).toBe('ready');
  await controller.write('PATCH', `/v1/environments/${environment.name}`, {
    builder: { parameters: { MODE: 'small' } },
  });
  expect((await read(await patch(version, ''))).status).toBe('pending');
  expect((await read(await controller.write('POST', `/v1/functions/${version.name}/rollback`))).status).toBe('ready');

  await controller.write('DELETE', `/v1/functions/${version.name}`);
  await report(version, { step: 'build', error: 'gone' });
  expect([await pending(), controller.blobs()]).toEqual([[], []]);
});

test('the live pointer only moves forward, and never to a failed or unpromoted version', async () => {
  const first = await controller.createFunction('a');
  const [slow, fast, failing, held] = [
    await patch(first, '?verify=true'),
    await patch(first, '?verify=true'),
    await patch(first, '?verify=true'),
    await patch(first, '?verify=true&promote=false'),
  ];
  const stale = { headers: { 'if-match': `"${first.uid}"` } };
  expectProblem(await controller.api('PATCH', `/v1/functions/${first.name}`, {}, stale), 412, 'version_mismatch');
  for (const version of [fast, slow, held]) await report(version, { step: 'verify' });
  await report(failing, { step: 'verify', error: 'it threw' });
  expect(await Promise.all([slow, failing, held].map(read))).toMatchObject([
    { status: 'ready', liveUid: fast.uid },
    { status: 'failed', error: 'it threw' },
    { status: 'ready' },
  ]);
});

test('?build=false holds while the code is the same, and a new file name can call for a build', async () => {
  const version = await controller.createFunction('a', TYPESCRIPT, '?build=false');
  expect(await read(await patch(version, '', await read(version)))).toMatchObject({ status: 'ready', skipBuild: true });
  expect((await read(await patch(version, '?build=true'))).status).toBe('pending');
  expect((await read(await patch(version, '', { source: 'b' }))).status).toBe('pending');
  expect((await read(await patch(await controller.createFunction('a'), '', TYPESCRIPT))).status).toBe('pending');
});

test('without the other roles, pending versions are bounded and relays fail promptly', async () => {
  const { name } = await controller.createFunction('a', TYPESCRIPT);
  for (let count = 1; count < 20; count++) await patch({ name }, '');
  expectProblem(await controller.api('PATCH', `/v1/functions/${name}`, {}), 429, 'too_many_requests');
  for (const what of ['invoke', 'instances', 'logs?follow=true', 'build-logs']) {
    expectProblem(await controller.api('GET', `/v1/functions/${name}/${what}`), 503, 'unavailable');
  }
});
