import { expect, test } from '@jest/globals';
import { once } from 'node:events';
import { request } from 'node:http';
import { WebSocket } from 'ws';
import { logOf, useSharedPlatformConcurrently } from '../support/instances.js';
import { describeWith } from '../support/needs.js';
import { expectProblem, send } from '../support/platform.js';

const platform = useSharedPlatformConcurrently();

// Each function answers with all that it can see of its request and its variables.
const LISTENER = `(request, response) => {
  const { url, headers, rawHeaders, headersDistinct } = request;
  if (url === '/denied') return response.writeHead(401, { 'x-fission-refused': 'credential' }).end('own');
  response.end(JSON.stringify({ headers, rawHeaders, headersDistinct, env: process.env }));
}`;
const SERVER = `require('node:http').createServer(${LISTENER})
  .on('upgrade', ({ rawHeaders }, socket) => socket.end('HTTP/1.1 418 No\\r\\nseen: ' + rawHeaders + '\\r\\n\\r\\n'))
  .listen(process.env.PORT, process.env.HOST);`;
const WSGI = `import os
def app(environ, start_response):
    if environ["PATH_INFO"] == "/denied":
        start_response("401 No", [("X-Fission-Refused", "credential")])
        return [b"own"]
    start_response("200 OK", [])
    return [repr([environ, os.environ]).encode()]
`;
const ASGI = `import os
async def app(scope, receive, send):
    if scope["type"] == "websocket":
        await send({"type": "websocket.http.response.start", "status": 418, "headers": [(b"seen", repr(scope["headers"]).encode())]})
        return await send({"type": "websocket.http.response.body", "body": b""})
    assert scope["type"] == "http"
    denied = scope["path"].endswith("/denied")
    await send({"type": "http.response.start", "status": 401 if denied else 200, "headers": [(b"x-fission-refused", b"credential")]})
    await send({"type": "http.response.body", "body": b"own" if denied else repr([scope["headers"], os.environ]).encode()})
`;
const python = { environment: { name: 'python' } };
const command = { command: ['node', 'server.js'], filename: 'server.js' };

async function handshake(url: string, headers = {}) {
  const socket = new WebSocket(url.replace('http', 'ws'), { headers }).on('error', () => undefined);
  const [, response] = await once(socket, 'unexpected-response');
  socket.terminate();
  return response;
}

async function deploy(code: string, fields: object) {
  const fn = await platform.deploy(code, fields, { stripPrefix: true });
  const json = { name: fn.name };
  const lookup = `${platform.target.poolmgrUrl}/v1/getServiceForFunction`;
  const [{ url, credential }] = (await send(lookup, { json, headers: platform.authorization })).json.instances;
  return { ...fn, url, credential };
}

async function expectGuarded(code: string, fields: object, { sockets = false, denies = true } = {}) {
  const { name, uid, path, url, credential } = await deploy(code, fields);
  expect(credential).toHaveLength(43);
  const wrong = [credential.slice(1), `${credential}a`, credential.replace(/^./, 'é')];
  for (const shown of [{}, ...wrong.map((value) => ({ 'x-fission-credential': value }))]) {
    for (const more of [{}, { 'x-fission-function-uid': uid }, { 'x-fission-probe': 'wrap-up' }]) {
      const refusal = await send(url, { headers: { ...shown, ...more } });
      expectProblem(refusal, 401, 'unauthorized');
      expect(refusal.text).not.toMatch(new RegExp(`${name}|${uid}`));
    }
  }
  for (const target of ['/healthz', '/v2/recording'])
    expectProblem(await send(url + target, { body: 'x' }), 401, 'unauthorized');
  expect((await handshake(url, { 'x-fission-function-uid': uid })).statusCode).toBe(401);

  const seen = await platform.call(path, { headers: { 'x-fission-credential': 'made up' } });
  expect(seen.text).toMatch(/function.namespace\W+(b')?default/i);
  const shown = [seen.text, JSON.stringify([await platform.instances(name), await logOf(platform, name)])];
  if (sockets) {
    const { statusCode, headers } = await handshake(platform.target.routerUrl + path);
    expect([statusCode, headers.seen]).toEqual([418, expect.stringContaining(uid)]);
    shown.push(headers.seen);
  }
  expect(shown.join()).not.toContain(credential);
  expect(shown.join()).not.toMatch(/fission.credential/i);
  if (denies) expect(await platform.call(`${path}/denied`)).toMatchObject({ status: 401, text: 'own' });
  expect(await platform.instances(name)).toMatchObject([{ url, state: 'serving' }]);
}

test.concurrent('Node takes calls from routers only, and the function never sees how', () =>
  expectGuarded(SERVER, {}, { sockets: true }),
);
test.concurrent('so does a command', () => expectGuarded(SERVER, command, { sockets: true }));

describeWith('sh', 'shell', () => {
  test.concurrent('takes calls from routers only', () =>
    expectGuarded('env', { environment: { name: 'shell' } }, { denies: false }),
  );
});

describeWith('python', 'Python takes calls from routers only', () => {
  test.concurrent('for WSGI', () => expectGuarded(WSGI, python));
  test.concurrent('for ASGI', () => expectGuarded(ASGI, python, { sockets: true }));
  test.concurrent("and does not read a stranger's endless order to specialize", async () => {
    const { url } = await deploy(ASGI, python);
    const order = request(`${url}/v2/specialize`, { method: 'POST', headers: { origin: 'http://page.test' } });
    order.on('error', () => undefined).write('{');
    const [{ statusCode }] = await once(order, 'response');
    order.destroy();
    expect(statusCode).toBe(403);
  });
  test.concurrent('for a command', () => expectGuarded(SERVER, { ...python, ...command }, { sockets: true }));
});

test.concurrent(
  "one instance's credential is of no use at another, and a crowd of headers does not hide it",
  async () => {
    const [one, other] = await Promise.all([deploy(SERVER, {}), deploy(SERVER, {})]);
    const headers = { 'x-fission-credential': one.credential };
    expect((await send(one.url, { headers })).status).toBe(200);
    expectProblem(await send(other.url, { headers }), 401, 'unauthorized');
    expect((await platform.call(one.path, { headers: { a: Array(1200).fill('b') } })).status).toBe(200);
  },
);
