import { expect, test } from '@jest/globals';
import { expectInvalid, functionBody } from '../support/api.js';
import { makeTarGz, makeZip } from '../support/archives.js';
import { saying } from '../support/calls.js';
import { stageVersion } from '../support/canaries.js';
import { bundleApp } from '../support/frameworks.js';
import { logLine, WITNESS } from '../support/instances.js';
import { steadyLoad, times } from '../support/load.js';
import { expectProblem, useSharedPlatform } from '../support/platform.js';
import { eventually } from '../support/wait.mjs';

const platform = useSharedPlatform();

const stats = async (name) => (await platform.api('GET', `/v1/functions/${name}/stats`)).json;

test('a Lambda handler that takes an event is served as one, with the key of its route', async () => {
  const { name } = await platform.createFunction(
    'exports.handler = async (event) => ({ statusCode: 401, body: `${event.routeKey}|${event.requestContext.routeKey}` });',
  );
  await platform.createRoute(`/${name}/items/{id:[0-9]+}`, name, { methods: ['GET'] });
  await platform.createRoute(`/${name}/café/*`, name);
  const twice = (key) => ({ status: 401, text: `${key}|${key}` });
  expect(await platform.call(`/${name}/items/7`)).toMatchObject(twice(`GET /${name}/items/{id}`));
  expect(await platform.call(`/${name}/caf%C3%A9/a/b`, { body: 'x' })).toMatchObject(
    twice(`POST /${name}/café/{rest+}`),
  );
  expect(await platform.api('GET', `/v1/functions/${name}/invoke`)).toMatchObject(twice('$default'));
});

test.each([
  'exports.handler = async () => ({ statusCode: 401, reason: "no" });',
  'export default async (e) => ({ statusCode: 401, body: "no" });',
  'exports.handler = async (e, t) => ({ statusCode: "401" });',
])('one that cannot be told never answers 200, and names the setting: %s', async (code) => {
  const { name, path } = await platform.deploy(code);
  expectProblem(await platform.call(path), 500, 'function_error');
  expect((await platform.api('GET', `/v1/functions/${name}/invoke`)).json.detail).toContain('--signature lambda');
});

test('with the signature fission, or as one field among others, a statusCode is data', async () => {
  const declared = await platform.deploy('exports.handler = (event) => ({ statusCode: 401 });', {
    signature: 'fission',
  });
  const report = await platform.deploy('module.exports = () => ({ url: "/", statusCode: 404 });');
  expect(await platform.call(declared.path)).toMatchObject({ status: 200, json: { statusCode: 401 } });
  expect(await platform.call(report.path)).toMatchObject({ status: 200, json: { statusCode: 404 } });
});

test('behind a prefix, Express redirects within it, and hides the stack of an error', async () => {
  const app = await bundleApp(
    `const express = require('express');
    module.exports = express()
      .get('/where', (req, res) => res.json([req.baseUrl, req.originalUrl, req.url]))
      .get('/throws', () => { throw new Error('private'); })
      .use(express.static('public'));`,
    'cjs',
  );
  const files = { 'index.js': app, 'public/index.html': 'shop', 'public/docs/index.html': 'docs' };
  const { path } = await platform.deploy(makeZip(files), {}, { stripPrefix: true });
  expect((await platform.call(`${path}/docs?a=1`)).headers.location).toBe(`${path}/docs/?a=1`);
  expect((await platform.call(path)).headers.location).toBe(`${path}/`);
  expect([(await platform.call(`${path}/docs/`)).text, (await platform.call(`${path}/`)).text]).toEqual([
    'docs',
    'shop',
  ]);
  expect((await platform.call(`${path}/where?a`)).json).toEqual([path, `${path}/where?a`, '/where?a']);
  const failed = await platform.call(`${path}/throws`);
  expect(failed.status).toBe(500);
  expect(failed.text).not.toMatch(/private|index\.js/);
});

test('NODE_ENV is production unless the function sets it', async () => {
  const code = 'const mode = process.env.NODE_ENV; module.exports = () => mode;';
  const [plain, own] = [await platform.deploy(code), await platform.deploy(code, { env: { NODE_ENV: 'staging' } })];
  expect([(await platform.call(plain.path)).text, (await platform.call(own.path)).text]).toEqual([
    'production',
    'staging',
  ]);
});

test("a percentile lies between the function's own time and the caller's", async () => {
  const { name, path } = await platform.deploy(WITNESS, { minInstances: 1 });
  await eventually(async () => (await platform.instances(name))[0]?.state === 'serving');
  const started = performance.now();
  await platform.call(`${path}?ms=1063`);
  const seen = performance.now() - started;
  const { p50Ms, p95Ms } = await eventually(async () => (await stats(name)).series.find(({ calls }) => calls) ?? false);
  expect(p50Ms).toBeGreaterThan(1063 * 0.95);
  expect(p95Ms).toBeLessThan(seen * 1.05);
});

const ONE_AT_A_TIME = { requestsPerInstance: 1, maxInstances: 1, maxQueued: 0 };

test('calls that find the queue full are counted as refused', async () => {
  const { name, path } = await platform.deploy(WITNESS, ONE_AT_A_TIME);
  const refused = (await times(6, () => platform.call(`${path}?ms=1000`))).filter(
    ({ status }) => status === 429,
  ).length;
  expect(refused).toBeGreaterThan(0);
  await eventually(async () => expect((await stats(name)).versions).toMatchObject([{ calls: 6, errors: 0, refused }]));
});

test('a canary that refuses calls is rolled back', async () => {
  const staged = await stageVersion(platform, saying('new'));
  const source = 'module.exports = () => new Promise((resolve) => setTimeout(resolve, 1000, "slow"));';
  const { uid } = await platform.write('PATCH', `${staged.resource}?promote=false`, { source, ...ONE_AT_A_TIME });
  await staged.start({ function: { name: staged.name, uid } });
  const load = steadyLoad(staged.call, 8);
  await staged.reaches({ state: 'rolled_back' }).finally(load.stop);
  expect(await staged.liveUid()).toBe(staged.oldUid);
});

const CAFE = 'module.exports = () =>\n"café";';
const latin1 = (text: string) => Buffer.from(text, 'latin1');

test.each([
  ['a.js', latin1(CAFE), /line 2 of "a.js" is not UTF-8, but Windows-1252/],
  [undefined, latin1(CAFE), /line 2 of the file is not UTF-8/],
  ['a.ts', Buffer.from(`\uFEFF${CAFE}`, 'utf16le'), /"a.ts" is saved as UTF-16/],
  ['a.py', Buffer.from('def main(): return "é"', 'utf16le').swap16(), /"a.py" is saved as UTF-16/],
  ['a.sh', latin1('echo café'), /line 1 of "a.sh" is not UTF-8/],
  [undefined, makeZip({ 'index.js': CAFE, 'lib/text.js': latin1(CAFE) }), /"lib\/text.js" is not UTF-8/],
])('source in another encoding is refused, by its name: %s (%#)', async (filename, bytes, message) => {
  const body = functionBody(undefined, { source: undefined, filename, code: bytes.toString('base64') });
  const reply = await platform.api('POST', '/v1/functions', body);
  expectInvalid(reply, 'code');
  expect(reply.json.detail).toMatch(message);
});

test("packages, data, and Python that names its encoding are not the platform's to judge", async () => {
  const others = {
    'node_modules/old/index.js': latin1(CAFE),
    'a.csv': latin1(CAFE),
    'a.py': latin1('# coding: cp1252\n"é"'),
  };
  const { path } = await platform.deploy(makeTarGz({ 'index.js': `\uFEFF${CAFE}`, ...others }));
  expect((await platform.call(path)).text).toBe('café');
});

test.each([
  ['DELETE', '/v1/functions', undefined, 'GET, HEAD, POST'],
  ['POST', '/v1/functions/any', '{', 'DELETE, GET, HEAD, PATCH, PUT'],
  ['GET', '/v1/functions/any/rollback?a=1', undefined, 'POST'],
  ['PUT', '/v1/info', '', 'GET, HEAD'],
])('%s %s is a 405 with Allow', async (method, path, body, allow) => {
  const reply = await platform.api(method, path, undefined, { body, headers: { 'content-type': 'application/json' } });
  expectProblem(reply, 405, 'method_not_allowed');
  expect(reply.headers.allow).toBe(allow);
});

test('blocking work under many callers fails no call, and gets more instances', async () => {
  const code = `const id = Math.random();
    module.exports = () => (Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 100), { id });`;
  const { path } = await platform.deploy(code, { timeoutSeconds: 7, maxInstances: 3 });
  const load = steadyLoad(() => platform.call(path), 30, 0);
  const instances = () => new Set(load.replies.map(({ json }) => json?.id ?? load.replies[0].json.id)).size;
  await eventually(() => load.replies.length > 130 && instances() > 1).finally(load.stop);
  expect(load.replies.filter(({ status }) => status !== 200)).toEqual([]);
});

test('the call straight after the 504 of an endless loop is served by another instance', async () => {
  const { name, path } = await platform.deploy(WITNESS, { timeoutSeconds: 1 });
  const [{ id }] = await platform.call(path).then(() => platform.instances(name));
  expectProblem(await platform.call(`${path}?spin=1`), 504, 'function_timeout');
  expect((await platform.call(path)).status).toBe(200);
  expect(await logLine(platform, name, /stuck/)).toMatchObject({ instance: id });
});
