import { expect, test } from '@jest/globals';
import { makeZip } from '../support/archives.js';
import { bundleApp, EXPRESS_APP, HONO_APP } from '../support/frameworks.js';
import { expectProblem, useSharedPlatform } from '../support/platform.js';
import { ALL_BYTES, savedOnWindows } from '../support/runtime.js';

const platform = useSharedPlatform();

test.each([
  ['CommonJS called .mjs', "module.exports = () => require('node:path').sep && 'loaded';", { filename: 'a.mjs' }],
  ['an ES module from Notepad', savedOnWindows("#!/usr/bin/env node\nexport default () => 'loaded';\n"), {}],
  [
    'a named export in an archive',
    makeZip({ 'api.js': "export { run } from './lib/run.js';", 'lib/run.js': "export const run = () => 'loaded';" }),
    { entrypoint: 'api.run' },
  ],
])('%s loads', async (_title, code, fields) => {
  const { path } = await platform.deploy(code, fields);
  expect(await platform.call(path)).toMatchObject({ status: 200, text: 'loaded' });
});

test('whatever a function returns is an answer', async () => {
  const { path } = await platform.deploy(`module.exports = async ({ request }) =>
    ({ text: 'bare', data: { status: 404, id: 1 }, reply: { status: 404, body: 'gone' } })[request.params.rest];`);
  expect(await platform.call(`${path}/text`)).toMatchObject({ status: 200, text: 'bare' });
  expect(await platform.call(`${path}/data`)).toMatchObject({ status: 200, json: { status: 404, id: 1 } });
  expect(await platform.call(`${path}/reply`)).toMatchObject({ status: 404, text: 'gone' });
  expect(await platform.call(`${path}/nothing`)).toMatchObject({ status: 204, text: '' });
  const malformed = { body: '{', headers: { 'content-type': 'application/json' } };
  expectProblem(await platform.call(path, malformed), 400, 'invalid_argument');
});

test('a function with a callback that rejects fails, and only its owner sees where', async () => {
  const code = "module.exports = async (context, callback) => {\n  throw new Error('private');\n};";
  const { name, path } = await platform.deploy(code, { filename: 'hello.js' });
  const reply = await platform.call(path, { headers: { 'x-fission-debug': '1' } });
  expectProblem(reply, 500, 'function_error');
  expect(reply.text).not.toMatch(/private|hello\.js/);
  expect((await platform.api('GET', `/v1/functions/${name}/invoke`)).json.stack).toMatch(/private[^]*hello\.js:2/);
});

test.each([
  ['Hono', HONO_APP, 'esm'],
  ['Express', EXPRESS_APP, 'cjs'],
] as const)('an unchanged %s app is recognized', async (_title, source, format) => {
  const { path } = await platform.deploy(await bundleApp(source, format), {}, { stripPrefix: true });
  expect((await platform.call(`${path}/items/7?tag=a&tag=b`)).json).toEqual({ id: '7', tags: ['a', 'b'] });
  expect(await platform.call(`${path}/items`, { json: { n: 1 } })).toMatchObject({
    status: 201,
    json: { n: 1 },
    headers: { 'set-cookie': ['a=1; Path=/', 'b=2; Path=/'] },
  });
  const missing = await platform.call(`${path}/other`);
  expect([missing.status, missing.headers['x-fission-error']]).toEqual([404, undefined]);
});

test.each([
  ['http', 'module.exports = (req, res) => req.pipe(res);'],
  ['fetch', 'export default (request) => new Response(request.body);'],
  ['lambda', 'exports.handler = async ({ body, isBase64Encoded }) => ({ statusCode: 200, body, isBase64Encoded });'],
])('the signature %s echoes every byte', async (signature, code) => {
  const { path } = await platform.deploy(code, { signature });
  expect(await platform.call(path, { body: ALL_BYTES })).toMatchObject({ status: 200, bytes: ALL_BYTES });
});
