import { expect, test } from '@jest/globals';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { existsSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { request } from 'node:http';
import path from 'node:path';
import { filesUnder } from '../../../scripts/lib/checkout.mjs';
import { functionBody, multipart, openWatch } from '../../support/api.js';
import { makeTarGz, makeZip } from '../../support/archives.js';
import { expectProblem, uniqueName } from '../../support/platform.js';
import { eventually } from '../../support/wait.mjs';
import { useLoneController } from './lone-controller.js';

const controller = useLoneController({
  'keep-versions': 2,
  'sweep-grace': 2,
  'max-json-bytes': '100KiB',
  'max-upload-bytes': '200KiB',
  'max-unpacked-bytes': '1MiB',
  'max-archive-entries': 3,
  'log-level': 'debug',
});
const at = (...parts: string[]) => path.join(controller.dataDir, ...parts);
const uids = async (url) => (await controller.api('GET', `${url}/versions`)).json.map(({ metadata }) => metadata.uid);

test('old versions go, but for live and pinned ones, and the disk space comes back', async () => {
  const { name, uid: pinned } = await controller.createFunction('0');
  const url = `/v1/functions/${name}`;
  const route = await controller.createRoute('/pinned', name, { function: { name, uid: pinned } });
  const write = async (query, source) => (await controller.write('PATCH', url + query, { source })).uid;
  await write('', '1');
  const live = await write('', '2');
  const held = [
    await write('?promote=false', '3'),
    await write('?promote=false', '4'),
    await write('?promote=false', undefined),
  ];
  expect(await uids(url)).toEqual([pinned, live, ...held.slice(1)]);
  expect(controller.blobs()).toHaveLength(3);

  await controller.write('DELETE', `/v1/triggers/http/${route.name}`);
  const last = await write('', '5');
  expect(await uids(url)).toEqual([held[2], last]);
  expect((await controller.api('GET', `${url}/code?uid=${held[2]}`)).text).toBe('2');
  await controller.write('DELETE', url);
  expect(controller.blobs()).toEqual([]);
});

test('what is too large or refused leaves nothing behind', async () => {
  const settings = { name: 'function', content: JSON.stringify(functionBody('big', { source: undefined })) };
  const upload = (content) =>
    controller.api('POST', '/v1/functions', undefined, multipart(settings, { name: 'code', content }));
  for (const [reply, limit] of [
    [
      await controller.api('POST', '/v1/functions', functionBody('big', { source: 'x'.repeat(110_000) })),
      '--max-json-bytes',
    ],
    [await upload(Buffer.alloc(210_000, 'x')), '--max-upload-bytes'],
    [await upload(makeTarGz({ zeros: Buffer.alloc(2_000_000) })), 'unpack'],
    [await upload(makeZip({ a: '', b: '', c: '', d: '' })), 'entries'],
  ] as const) {
    expectProblem(reply, 413, 'payload_too_large');
    expect(reply.json.detail).toContain(limit);
  }
  expect((await controller.api('POST', '/v1/functions', functionBody('big', { secrets: ['missing'] }))).status).toBe(
    400,
  );
  expect([controller.blobs(), readdirSync(at('uploads'))]).toEqual([[], []]);

  // Refused by its length, before any of it is read.
  const announced = { 'content-type': 'multipart/form-data; boundary=edge', 'content-length': '9000000' };
  const unsent = request(`${controller.target.controllerUrl}/v1/functions`, { method: 'POST', headers: announced });
  unsent.on('error', () => {}).flushHeaders();
  expect((await once(unsent, 'response'))[0].statusCode).toBe(413);
  unsent.destroy();

  const hangUp = new AbortController();
  const { headers, body } = multipart(settings, { name: 'code', content: 'x'.repeat(1000) });
  async function* stalled() {
    for (let piece = 0; piece < 5; piece++) yield (await body.next()).value;
    await eventually(() => readdirSync(at('uploads')).length === 1);
    hangUp.abort();
  }
  await expect(
    controller.api('POST', '/v1/functions', undefined, { headers, body: stalled(), signal: hangUp.signal }),
  ).rejects.toThrow();
  await eventually(() => readdirSync(at('uploads')).length === 0);
  expect(controller.bundle.output).not.toContain('"level":"error"');
});

test("the sweep takes a crash's leftovers and nothing else", async () => {
  const { name } = await controller.createFunction('kept');
  const leftovers = [at('files', randomUUID()), at('uploads', randomUUID())];
  for (const file of [at('files', 'notes'), ...leftovers]) writeFileSync(file, 'x');
  await eventually(() => !leftovers.some(existsSync));
  expect(existsSync(at('files', 'notes'))).toBe(true);
  expect((await controller.api('GET', `/v1/functions/${name}/code`)).text).toBe('kept');
});

test('every answered write survives SIGKILL, and a deleted built-in environment stays deleted', async () => {
  await controller.write('DELETE', '/v1/environments/shell');
  const answered: string[] = [];
  const writers = [1, 2, 3, 4].map(async () => {
    while (answered.length < 1000) {
      const name = uniqueName();
      await controller.write('POST', '/v1/functions', functionBody(name, { source: name }));
      if (answered.push(name) === 20) controller.bundle.stop('SIGKILL');
    }
  });
  await Promise.allSettled([...writers, controller.bundle.exited]);
  await controller.bundle.start();
  for (const name of answered) expect((await controller.api('GET', `/v1/functions/${name}/code`)).text).toBe(name);
  expect((await controller.api('GET', '/v1/environments/shell')).status).toBe(404);
});

test('a secret is on no disk and in no log, and needs its key; records need their files', async () => {
  const value = uniqueName('hush');
  await controller.write('POST', '/v1/secrets', { metadata: { name: 'vault' }, data: { KEY: value } });
  const version = await controller.createFunction('a', { secrets: ['vault'] });
  const redeem = () => controller.redeem(controller.ticket(version, 'run'));
  const watch = await openWatch(controller, '');
  expect(await controller.bundle.stop()).toBe(0);
  await eventually(() => watch.ended);
  expect(controller.bundle.output).not.toContain(value);
  expect(filesUnder(at()).filter((file) => readFileSync(at(file)).includes(value))).toEqual([]);

  renameSync(at('files'), at('moved'));
  await expect(controller.bundle.start()).rejects.toThrow(/belong to different installations.*--data-dir/);
  rmSync(at('files'), { recursive: true });
  renameSync(at('moved'), at('files'));

  writeFileSync(at('secret.key'), `\ufeff${readFileSync(at('secret.key'), 'utf8').trim()}\r\n`);
  await controller.bundle.start();
  expect((await redeem()).manifest.env).toEqual({ KEY: value });

  await controller.bundle.stop();
  writeFileSync(at('secret.key'), 'another key, long enough');
  await controller.bundle.start();
  expect((await redeem()).json).toMatchObject({
    code: 'function_load_failed',
    detail: expect.stringContaining('--secret-key-file'),
  });
  expect(controller.bundle.output).toContain('encrypted with another key');
  await controller.write('PUT', '/v1/secrets/vault', { data: { KEY: 'new' } });
  expect((await redeem()).manifest.env).toEqual({ KEY: 'new' });
});
