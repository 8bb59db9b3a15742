// The runtime serves an app in whichever way its file hands it over.
import { describe, expect, test } from '@jest/globals';
import { once } from 'node:events';
import { symlinkSync } from 'node:fs';
import path from 'node:path';
import WebSocket from 'ws';
import { root } from '../../../scripts/lib/checkout.mjs';
import { expectProblem } from '../../support/platform.js';
import { type Code, type Runtime, useRuntimes } from '../../support/runtime.js';

const runtimes = useRuntimes('node');

/** The function finds this checkout's frameworks in a folder above its own. */
async function start() {
  const runtime = await runtimes.start();
  symlinkSync(path.join(root, 'node_modules'), path.join(runtime.folder, 'node_modules'), 'junction');
  return runtime;
}
const serve = async (code: Code, settings = {}) => (await start()).load(code, settings);

async function stop(runtime: Runtime) {
  runtime.child.stdin.end();
  return [await runtime.exited, runtime.logText];
}

/** Each makes an `app` that answers a POST with its body. */
const FASTIFY = `const app = require('fastify')(); app.post('/echo', async (request) => request.body);`;
const EXPRESS = `const express = require('express'); const app = express();
  app.post('/echo', express.json(), (req, res) => res.json(req.body));`;
const HONO = `const { Hono } = require('hono'); const app = new Hono();
  app.post('/echo', async (c) => c.json(await c.req.json()));`;
const AS_MODULE = `import { createRequire } from 'node:module'; const require = createRequire(import.meta.url);`;
const PAUSE = 'await new Promise((resolve) => setTimeout(resolve, 50));';

async function expectEcho(runtime: Runtime, n = 1) {
  const { status, text } = await runtime.call('/echo', { json: { n } });
  expect([status, text]).toEqual([200, `{"n":${n}}`]);
}

describe('an app that listens only as the main module', () => {
  test.each([
    ['require.main === module', '', 'module.exports = build;'],
    ['!module.parent', '', 'module.exports = { build };'],
    ["process.argv[1] === require('node:url').fileURLToPath(import.meta.url)", AS_MODULE, 'export default build;'],
    ['import.meta.main', AS_MODULE, 'export { build };'],
  ])('serves with %s, and gets what that block gives it', async (check, head, exported) => {
    const runtime = await serve(`${head}
      async function build(word) { ${PAUSE} ${FASTIFY} app.get('/', () => word + process.env.PORT); return app; }
      if (${check}) build('on ').then((app) => app.listen({ port: Number(process.env.PORT) }));
      ${exported}`);
    await expectEcho(runtime);
    expect((await runtime.call()).text).toMatch(/^on \d+$/);
  });

  test("may export the listener of Node's own server", async () => {
    const runtime = await serve(`module.exports = (req, res) => req.pipe(res);
      if (require.main === module) require('node:http').createServer(module.exports).listen(3000);`);
    await expectEcho(runtime);
  });

  test.each([
    ['prints its result', 'module.exports({ request: {} }).then(console.log);'],
    ['serves it locally', "console.log('ran'); require('http').createServer().listen(0);"],
  ])('is not a function whose block %s', async (_title, block) => {
    const runtime = await serve({
      'package.json': '{"scripts":{"start":"node index.js"}}',
      'index.js': `module.exports = async (context) => 'plain';\nif (require.main === module) { ${block} }`,
    });
    expect((await runtime.call()).text).toBe('plain');
    expect(await stop(runtime)).toEqual([0, '']);
  });
});

test.each([
  ['a Fastify app', `${FASTIFY} module.exports = app;`],
  ['a Fastify app among other exports', `${AS_MODULE} ${FASTIFY} export { app }; export const version = 1;`],
  ['a promise of one', `${FASTIFY} module.exports = app.ready().then(() => app);`],
  ['a Fastify plugin', `module.exports = async (fastify, opts) => { fastify.post('/echo', (r) => r.body); };`],
  ['a factory for Fastify', `module.exports = function (options = {}) { ${FASTIFY} return app; };`],
  ['an async factory for Express', `${AS_MODULE} export default async () => { ${PAUSE} ${EXPRESS} return app; };`],
  ['a factory for Hono among helpers', `exports.sum = (a, b) => a + b; exports.make = () => { ${HONO} return app; };`],
  ['a function that listens', `exports.start = async () => { ${EXPRESS} ${PAUSE} app.listen(3000); };`],
  [
    'one that it also calls',
    `async function boot() { ${EXPRESS} ${PAUSE} app.listen(1); }\nboot(); exports.boot = boot;`,
  ],
  [
    'an app that gets its routes just before it listens',
    `const app = (module.exports = require('express')());
    setTimeout(() => { app.post('/echo', (req, res) => req.pipe(res)); app.listen(3000); }, 500);`,
  ],
])('the export can be %s', async (_title, code) => expectEcho(await serve(code)));

describe('a factory that shows no sign of being one', () => {
  const hidden = (app: string) => ({
    'index.js': "module.exports = (options) => require('./other')(options);",
    'other.js': `module.exports = async (options = {}) => { ${PAUSE} ${app} return app; };`,
  });

  test.each(Object.entries({ FASTIFY, EXPRESS, HONO }))('serves %s from its first calls on', async (_name, app) => {
    const runtime = await serve(hidden(app));
    await Promise.all([1, 2, 3].map((n) => expectEcho(runtime, n)));
    await expectEcho(runtime);
    await runtime.waitForCalls(0);
  });

  test('never has its app sent as JSON', async () => {
    const reply = await (await serve(hidden(FASTIFY), { signature: 'fission' })).debug();
    expectProblem(reply, 500, 'function_error');
    expect(reply.json.detail).toContain('An app cannot be the body');
  });
});

test('a plain function is not called while it loads', async () => {
  const runtime = await serve('let calls = 0; module.exports = () => { const app = { calls: ++calls }; return app; };');
  expect((await runtime.call()).json).toEqual({ calls: 1 });
});

test.each([
  [/called with no arguments.*"start" script/, `module.exports = ({ db }) => { ${EXPRESS} return app; };`],
  [/no database/, `${FASTIFY} app.register(async () => { throw new Error('no database'); }); module.exports = app;`],
  [/starts no server/, 'module.exports = Promise.resolve({ port: 1 });'],
])('an app that cannot start fails its load with %s', async (detail, code) => {
  const reply = await (await start()).specialize(code);
  expectProblem(reply, 502, 'function_load_failed');
  expect(reply.json.detail).toMatch(detail);
});

test('Fastify on localhost opens no port, takes WebSockets and closes without an error', async () => {
  const runtime = await serve(`
    const addresses = [{ address: '127.0.0.1', family: 4 }, { address: '127.0.0.2', family: 4 }];
    require('node:dns').lookup = (_host, _options, done) => setTimeout(done, 50, null, addresses);
    ${FASTIFY}
    const ports = () => process.getActiveResourcesInfo().filter((kind) => kind === 'TCPServerWrap').length;
    const before = ports();
    app.get('/opened', () => listening.then(() => ports() - before));
    new (require('ws').WebSocketServer)({ server: app.server }).on('connection', (socket) => socket.close(4000));
    const listening = app.listen({ port: 0 });
    process.once('SIGTERM', () => app.close().then(() => console.log('closed')));`);
  expect((await runtime.call('/opened')).json).toBe(0);
  expect((await once(new WebSocket(runtime.url), 'close'))[0]).toBe(4000);
  expect(await stop(runtime)).toEqual([0, 'closed']);
});

test('the runtime closes a Fastify app that it has started', async () => {
  const code = `${FASTIFY} app.addHook('onClose', async () => console.log('closed')); module.exports = app;`;
  expect(await stop(await serve(code))).toEqual([0, 'closed']);
});

test('an app that is slow to listen on PORT is not taken for the server of its metrics', async () => {
  const runtime = await serve(`const { createServer } = require('node:http');
    createServer((req, res) => res.end('metrics')).listen(9464);
    setTimeout(() => createServer((req, res) => res.end('app')).listen(process.env.PORT || 3000), 100);`);
  expect((await runtime.call()).text).toBe('app');
});

test('of two servers, the one on PORT gets the calls', async () => {
  const runtime = await serve(`const { createServer } = require('node:http');
    createServer((req, res) => res.end('metrics')).listen(9464);
    createServer((req, res) => res.end('app')).listen(process.env.PORT);`);
  expect((await runtime.call()).text).toBe('app');
});
