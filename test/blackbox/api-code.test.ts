import { expect, test } from '@jest/globals';
import { createHash, randomBytes } from 'node:crypto';
import { FormData } from 'undici';
import { expectInvalid, functionBody, multipart } from '../support/api.js';
import { makeTarGz, makeZip } from '../support/archives.js';
import { saying } from '../support/calls.js';
import { expectProblem, uniqueName, useSharedPlatform } from '../support/platform.js';

const platform = useSharedPlatform();
const api = platform.api.bind(platform);
const settings = (name: string) => ({
  name: 'function',
  content: JSON.stringify(functionBody(name, { source: undefined })),
});
const upload = (...parts) => api('POST', '/v1/functions', undefined, multipart(...parts));

test('a write without code keeps it, and each version keeps its own', async () => {
  const { name, uid, path: url } = await platform.deploy(saying('one'), { filename: 'één.js' });
  const path = `/v1/functions/${name}`;
  await platform.write('PUT', path, { environment: { name: 'node' }, timeoutSeconds: 5 });
  await platform.write('PATCH', path, { idleSeconds: 5 });
  const download = await api('GET', `${path}/code`);
  expect(download.text).toBe(saying('one'));
  expect(decodeURIComponent(download.headers['content-disposition'])).toBe("attachment; filename*=UTF-8''één.js");

  await platform.write('PATCH', path, { source: saying('two') });
  expect((await platform.call(url)).text).toBe('two');
  expect((await api('GET', `${path}/code?uid=${uid}`)).text).toBe(saying('one'));
  const { json } = await api('GET', path);
  const sha256 = createHash('sha256').update(saying('two')).digest('hex');
  expect(json).toMatchObject({
    code: btoa(saying('two')),
    size: saying('two').length,
    sha256,
    status: 'ready',
    timeoutSeconds: 5,
  });
  expect(json).not.toHaveProperty('source');
  expect((await api('GET', `${path}?code=false`)).json).not.toHaveProperty('code');

  await platform.write('POST', `${path}/rollback`);
  expect((await platform.call(url)).text).toBe('one');
});

test('base64 may be wrapped in lines', async () => {
  const source = saying('x'.repeat(200));
  const { name } = await platform.createFunction('', { code: btoa(source).replace(/.{1,76}/g, '$&\r\n') });
  expect((await api('GET', `/v1/functions/${name}/code`)).text).toBe(source);
});

test('multipart takes its parts in any order, and large code is left out of a read', async () => {
  const [name, bytes] = [uniqueName(), Buffer.concat([Buffer.from('//'), randomBytes(3 * 1024 * 1024)])];
  expect((await upload({ name: 'code', filename: 'big.js', content: bytes }, settings(name))).status).toBe(201);
  const { json } = await api('GET', `/v1/functions/${name}`);
  expect([json.size, json.filename, json.code]).toEqual([bytes.length, 'big.js', undefined]);
  expect((await api('GET', `/v1/functions/${name}/code`)).bytes.equals(bytes)).toBe(true);

  const form = new FormData();
  form.append('function', new Blob(['{"maxQueued": 3}'], { type: 'application/json' }));
  form.append('code', new Blob([makeZip({ 'app/index.js': saying('zipped') })]), 'app.zip');
  expect((await api('PATCH', `/v1/functions/${name}`, undefined, { body: form })).status).toBe(200);
  expect((await api('GET', `/v1/functions/${name}`)).json).toMatchObject({ maxQueued: 3, filename: 'app.zip' });
  expect((await api('GET', `/v1/functions/${name}/invoke`)).text).toBe('zipped');
});

test('bad multipart and unsafe archives are refused', async () => {
  const name = uniqueName();
  const code = (content) => ({ name: 'code', filename: 'code', content });
  expectInvalid(await upload(code('a')), 'function');
  expectInvalid(await upload(settings(name)), 'code');
  expectInvalid(await upload({ name: 'function', content: '{' }, code('a')), 'function');
  expectInvalid(await upload(settings(name), code('a'), code('b')), 'code');
  expectInvalid(await upload(settings(name), { name: 'extra', content: 'a' }), 'extra');
  for (const [type, body] of [
    ['multipart/form-data', 'no boundary'],
    ['multipart/form-data; boundary=edge', '--edge\r\ncontent-disposition: form-data; name="code"\r\n\r\ncut sho'],
  ]) {
    expectInvalid(await api('POST', '/v1/functions', undefined, { body, headers: { 'content-type': type } }), 'body');
  }
  const whole = makeZip({ 'index.js': saying('a') });
  for (const archive of [
    makeZip({ '../out.js': 'a' }),
    makeTarGz({ link: { symlink: '../..' } }),
    whole.subarray(0, -30),
  ]) {
    expectInvalid(await upload(settings(name), code(archive)), 'code');
  }
  expectProblem(await api('GET', `/v1/functions/${name}`), 404, 'not_found');
});
