import { afterEach, expect, test } from '@jest/globals';
import { rmSync } from 'node:fs';
import path from 'node:path';
import { makeTarGz } from '../../support/archives.js';
import { useLoneController } from './lone-controller.js';

const controller = useLoneController();
afterEach(() => controller.cleanUp());

const OUTPUT = makeTarGz({ 'main.js': 'built' });
const TYPESCRIPT = { filename: 'main.ts' };
const uploadAgain = ({ name }, source) => controller.write('PATCH', `/v1/functions/${name}`, { source });
const statusOf = async ({ name, uid }) => (await controller.api('GET', `/v1/functions/${name}?uid=${uid}`)).json.status;
const run = async (version) => (await controller.redeem(controller.ticket(version, 'run'))).content;

async function build(version) {
  const headers = {
    authorization: `Bearer ${controller.ticket(version, 'upload')}`,
    'content-type': 'application/gzip',
  };
  expect((await controller.api('PUT', '/internal/build-output', undefined, { body: OUTPUT, headers })).status).toBe(
    204,
  );
}

test('functions that get the same code at once keep one file, until the last of them goes', async () => {
  const [last, ...others] = await Promise.all(Array.from({ length: 20 }, () => controller.createFunction('same')));
  await uploadAgain(last, 'same');
  expect(controller.blobs()).toHaveLength(1);
  await Promise.all(others.map(({ name }) => controller.write('DELETE', `/v1/functions/${name}`)));
  expect((await run(last)).toString()).toBe('same');
  await controller.write('DELETE', `/v1/functions/${last.name}`);
  expect(controller.blobs()).toEqual([]);
});

test('builds share their output, and one upload brings back a lost source and output for all', async () => {
  const [one, other] = [
    await controller.createFunction('a', TYPESCRIPT),
    await controller.createFunction('a', TYPESCRIPT),
  ];
  await Promise.all([one, other].map(build));
  const files = controller.blobs();
  expect(files).toHaveLength(2);
  expect(await statusOf(await uploadAgain(one, 'a'))).toBe('ready');

  for (const id of files) rmSync(path.join(controller.dataDir, 'files', id));
  const again = await uploadAgain(one, 'a');
  expect(await statusOf(again)).toBe('pending');
  await build(again);
  expect(controller.blobs()).toEqual(files);
  expect((await controller.api('GET', `/v1/functions/${other.name}/code`)).text).toBe('a');
  expect(await run(other)).toEqual(OUTPUT);
});
