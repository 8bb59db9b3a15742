import { describe, expect, test } from '@jest/globals';
import { once } from 'node:events';
import { PassThrough } from 'node:stream';
import { request } from 'undici';
import WebSocket from 'ws';
import { bundleApp, EXPRESS_APP } from '../../support/frameworks.js';
import { expectProblem } from '../../support/platform.js';
import { ALL_BYTES, useFunction, useRuntimes } from '../../support/runtime.js';

const { serve } = useRuntimes('node');

describe('fetch', () => {
  const runtime = useFunction(
    'node',
    `import { createServer } from 'node:http';
    import { gzipSync } from 'node:zlib';
    const upstream = createServer((req, res) => res.writeHead(200, { 'content-encoding': 'gzip' }).end(gzipSync('zipped')));
    export default { async fetch(request, env, context) {
      const { pathname } = new URL(request.url);
      if (pathname === '/echo') return new Response(request.body);
      if (pathname === '/forgot') return;
      if (pathname === '/relay') {
        await new Promise((resolve) => upstream.listen(0, '127.0.0.1', resolve));
        return fetch('http://127.0.0.1:' + upstream.address().port);
      }
      context.waitUntil(Promise.reject(new Error('in the background')));
      return Response.json([request.url, env.COLOUR]);
    } };`,
    { env: { COLOUR: 'green' } },
  );

  test("gets the caller's URL, the variables and waitUntil", async () => {
    const reply = await runtime().call('//a?b=1', { headers: { host: 'shop.test', 'x-forwarded-proto': 'https' } });
    expect(reply.json).toEqual(['https://shop.test//a?b=1', 'green']);
    expect(reply.headers['content-length']).toBe(String(reply.bytes.length));
    await runtime().waitForLog('in the background');
  });

  test('streams both ways at once', async () => {
    const upload = new PassThrough();
    upload.write('ping');
    const { body } = await request(`${runtime().url}/echo`, { method: 'POST', body: upload });
    const chunks = body[Symbol.asyncIterator]();
    expect(String((await chunks.next()).value)).toBe('ping');
    upload.end('pong');
    expect(String((await chunks.next()).value)).toBe('pong');
  });

  test('may leave a large body unread', async () => {
    expect((await runtime().call('/', { body: Buffer.alloc(3_000_000) })).status).toBe(200);
  });

  test('may pass on a compressed reply from another server', async () => {
    const reply = await runtime().call('/relay');
    expect([reply.text, reply.headers['content-encoding']]).toEqual(['zipped', undefined]);
  });

  test('must return a Response', async () => {
    expect((await runtime().debug('/forgot')).json.detail).toMatch(/must return a Response/);
  });
});

describe('lambda', () => {
  const runtime = useFunction(
    'node',
    `exports.handler = (event, context, callback) => {
      if (event.rawPath === '/fail') return void setTimeout(() => callback(new Error('called back')));
      if (event.rawPath !== '/echo') return Promise.resolve({ event, left: context.getRemainingTimeInMillis() });
      callback(null, { statusCode: 201, cookies: ['a=1', 'b=2'], body: event.body, isBase64Encoded: event.isBase64Encoded });
    };`,
    { signature: 'lambda' },
  );

  test('gets a payload 2.0 event, and a value without statusCode is JSON', async () => {
    const headers = { cookie: 'a=1; b=2', 'x-two': ['1', '2'], 'x-fission-params-id': 'a%20b' };
    const { json } = await runtime().call('/p?a=1&a=2', { headers, json: { n: 1 } });
    expect(json.event).toMatchObject({
      version: '2.0',
      rawPath: '/p',
      rawQueryString: 'a=1&a=2',
      queryStringParameters: { a: '1,2' },
      pathParameters: { id: 'a b' },
      cookies: ['a=1', 'b=2'],
      headers: { 'x-two': '1,2' },
      requestContext: { http: { method: 'POST', path: '/p' }, requestId: 'request-1' },
      body: '{"n":1}',
      isBase64Encoded: false,
    });
    expect(json.left).toBeGreaterThan(30_000);
  });

  test('carries bytes as base64, and sets cookies', async () => {
    const { status, headers, bytes } = await runtime().call('/echo', { body: ALL_BYTES });
    expect([status, headers['set-cookie'], bytes]).toEqual([201, ['a=1', 'b=2'], ALL_BYTES]);
  });

  test('fails through its callback', async () => {
    expect((await runtime().debug('/fail')).json.detail).toContain('called back');
  });
});

describe('http', () => {
  test('an async listener that rejects is an error', async () => {
    const code = 'export default async (req, res) => { if (req.url === "/fail") throw new Error(); res.end("plain"); }';
    const runtime = await serve(code, { signature: 'http' });
    expectProblem(await runtime.call('/fail'), 500, 'function_error');
    expect((await runtime.call()).text).toBe('plain');
    await expect(once(new WebSocket(runtime.url), 'open')).rejects.toThrow('Unexpected server response: 200');
  });

  test('a listen() that follows start-up work is taken over', async () => {
    const runtime = await serve(`
      setTimeout(() => require('node:http').createServer((req, res) => res.end('late')).listen(1), 300);`);
    expect((await runtime.call()).text).toBe('late');
  });

  test("a plain function's helper server really listens", async () => {
    const runtime = await serve(`
      const helper = require('node:http').createServer((req, res) => res.end('helper'));
      const ready = new Promise((resolve) => helper.listen(0, '127.0.0.1', resolve));
      module.exports = () => ready.then(() => fetch('http://127.0.0.1:' + helper.address().port));`);
    expect((await runtime.call()).text).toBe('helper');
  });

  test('Express cannot imitate a refusal, and its SIGTERM listener runs last', async () => {
    const runtime = await serve(await bundleApp(EXPRESS_APP, 'cjs'));
    const { status, text, headers } = await runtime.call('/imitate');
    expect([status, text, headers['x-fission-refused']]).toEqual([503, 'own', undefined]);
    runtime.child.stdin.end();
    expect([await runtime.exited, runtime.logText]).toEqual([0, 'Listening on 3000\nclosed']);
  });

  test('a WebSocket is checked and counted like a call', async () => {
    const app = `
      const server = require('node:http').createServer((req, res) => res.end('page'));
      const sockets = new (require('ws').WebSocketServer)({ server });
      sockets.on('headers', (headers) => headers.push('X-Fission-Error: forged'));
      sockets.on('connection', (socket) => socket.on('message', (data) => socket.send('got ' + data)));
      module.exports = server;`;
    const runtime = await serve(await bundleApp(app, 'cjs'), { requestsPerInstance: 1 });
    const open = (uid) => new WebSocket(runtime.url, { headers: { 'x-fission-function-uid': uid } });
    const refusalOf = async (uid) => (await once(open(uid), 'unexpected-response'))[1].headers['x-fission-refused'];
    expect(await refusalOf('another')).toBe('version');

    const socket = open(runtime.uid);
    const [[handshake]] = await Promise.all([once(socket, 'upgrade'), once(socket, 'open')]);
    expect(handshake.headers['x-fission-error']).toBeUndefined();
    socket.send('it');
    expect(String((await once(socket, 'message'))[0])).toBe('got it');
    expect(await refusalOf(runtime.uid)).toBe('busy');
    socket.close();
    await runtime.waitForCalls(0);
    expect((await runtime.call()).text).toBe('page');
  });
});
