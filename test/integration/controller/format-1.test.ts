// format-1.json holds every record and file of a controller of commit 32cd8d6, byte for byte. Never regenerate it.
import { expect, test } from '@jest/globals';
import { createHash } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { Readable } from 'node:stream';
import { gunzipSync } from 'node:zlib';
import { jsonLines } from '../../support/api.js';
import { makeTarGz } from '../../support/archives.js';
import { startInstallation } from '../../support/bundle.mjs';
import { saying } from '../../support/calls.js';
import { Etcd } from '../../support/etcd.mjs';
import { describeWith } from '../../support/needs.js';
import { packLine, untilPrepared } from '../../support/packs.js';
import { expectProblem, Platform } from '../../support/platform.js';
import { afterTest, type Flags, put, startFiles, startKeyValue, tempFolder } from '../storage/drivers.js';
import { LoneController } from './lone-controller.js';

const stored: { secretKey: string; records: Record<string, string>; files: Record<string, string> } = JSON.parse(
  readFileSync(new URL('format-1.json', import.meta.url), 'utf8'),
);

async function restore(flags: Flags, contents = stored) {
  const [records, files] = [await startKeyValue(flags), await startFiles(flags)];
  await records.commit(
    [],
    Object.entries(contents.records).map(([key, value]) => put(key, value)),
  );
  for (const [id, bytes] of Object.entries(contents.files))
    await files.write(id, Readable.from([Buffer.from(bytes, 'base64')]));
  writeFileSync(path.join(flags['data-dir'], 'secret.key'), stored.secretKey);
  await records.stop();
}

/** `format` reads the store's number, where a second process can. */
async function expectToOpenWhole(flags: Flags, format?: () => Promise<number>) {
  await restore(flags);
  const controller = await new LoneController().prepare(flags);
  afterTest(() => controller.destroy());
  await controller.bundle.start();
  const get = (url: string) => controller.api('GET', `/v1/functions/${url}`);
  const run = async (name: string) => controller.redeem(controller.ticket((await get(name)).json.metadata, 'run'));

  const versions = (await get('plain/versions')).json;
  const codes = await Promise.all(versions.map(({ metadata }) => get(`plain/code?uid=${metadata.uid}`)));
  expect(codes.map(({ text }) => text)).toEqual(['first', 'same']);
  expect((await run('plain')).manifest.env).toEqual({ KEY: 'value' });
  expect(gunzipSync((await run('built')).content).includes('compiled')).toBe(true);
  expect(jsonLines((await get('built/build-logs')).text)).toMatchObject([
    { message: 'compiled' },
    { message: expect.stringMatching(/no load pack yet/) },
  ]);
  expectProblem(await controller.api('DELETE', '/v1/functions/plain'), 409, 'in_use');

  await controller.write('POST', '/v1/functions/plain/rollback');
  expect((await get('plain/code')).text).toBe('first');
  if (format) expect(await format()).toBe(1);
  for (const name of ['plain', 'twin']) await controller.write('PATCH', `/v1/functions/${name}`, { source: 'same' });
  if (format) expect(await format()).toBe(2);
  expect(controller.blobs().filter((id) => !(id in stored.files))).toHaveLength(1);

  await controller.write('DELETE', '/v1/functions/plain?cascade=true');
  expect((await get('twin/code')).text).toBe('same');
  for (const name of ['twin', 'built']) await controller.write('DELETE', `/v1/functions/${name}`);
  expect(controller.blobs()).toEqual([]);
}

test('an embedded store of format 1 opens whole, and takes shared files beside its own', () =>
  expectToOpenWhole({ 'data-dir': tempFolder() }));

test('a version of format 1 is prepared by its first load', async () => {
  // The fixture's build output is a word and no module, so the same records get one that can be loaded.
  const { files, data, resource } = JSON.parse(stored.records['current/function/built']).version;
  const output = makeTarGz({ 'main.js': saying('compiled') });
  const checksum = JSON.stringify({ size: output.length, sha256: createHash('sha256').update(output).digest('hex') });
  const records = Object.entries(stored.records).map(([key, value]) => [
    key,
    value.replace(JSON.stringify(data.output), checksum),
  ]);
  const flags = { 'data-dir': tempFolder() };
  await restore(flags, {
    ...stored,
    records: Object.fromEntries(records),
    files: { ...stored.files, [files.output]: output.toString('base64') },
  });
  const installation = await startInstallation({ flags });
  afterTest(() => installation.destroy());
  const platform = new Platform(installation.target);

  expect((await packLine(platform, resource.metadata)).message).toMatch(/no load pack yet/);
  expect((await platform.api('GET', '/v1/functions/built/invoke')).text).toBe('compiled');
  await untilPrepared(platform, resource.metadata);
});

describeWith('etcd', 'format 1 on etcd', () => {
  test('opens whole, and keeps its number until the first upload', async () => {
    const etcd = await Etcd.create();
    afterTest(() => etcd.destroy());
    const flags = { 'data-dir': tempFolder(), 'etcd-url': etcd.url };
    const records = await startKeyValue(flags);
    await expectToOpenWhole(flags, async () => JSON.parse((await records.get('identity'))[0]!.value.toString()).format);
  });
});
