// Three processes with no flag for the call port, as an installation of the last release has them.
import { expect, test } from '@jest/globals';
import { once } from 'node:events';
import { PassThrough } from 'node:stream';
import { request } from 'undici';
import { WebSocket } from 'ws';
import { borrowToken } from '../support/callers.js';
import { MIRROR, saying } from '../support/calls.js';
import { expectProblem, send, uniqueName, usePrivatePlatform } from '../support/platform.js';
import { eventually } from '../support/wait.mjs';

const platform = usePrivatePlatform({ split: true, onEtcd: false, flags: { token: 'admin-token' } } as object);
const create = async (code: string, fields = {}, query = '') =>
  (await platform.createFunction(code, fields, query)).name;

test("a call passes whole, with the platform's headers in place of any that the caller made up", async () => {
  const name = await create(MIRROR, { signature: 'http' });
  const caller = await borrowToken(platform, [name]);
  const headers = {
    cookie: 'a=1',
    'x-fission-caller': 'other',
    'x-fission-subject': 'admin',
    'x-fission-call-depth': '4',
  };
  const { json } = await caller.call(`${name}/a%2Fb//c?x=1&x=2`, { method: 'PATCH', body: 'hi', headers });
  expect(json).toMatchObject({ method: 'PATCH', url: '/a%2Fb//c?x=1&x=2', body: 'hi' });
  expect(json.headers).toMatchObject({ cookie: 'a=1', 'x-fission-caller': caller.name, 'x-fission-call-depth': '5' });
  expect(JSON.stringify(json)).not.toMatch(/authorization|subject/);
  expect((await caller.call(`${name}?q`)).json.url).toBe('/?q');
  expectProblem(await caller.call(name, { headers: { 'x-fission-call-depth': '-1' } }), 400, 'invalid_argument');

  const metrics = await send(`${platform.target.routerAdminUrl}/metrics`, { headers: platform.authorization });
  expect(metrics.text).toMatch(new RegExp(`_total\\{[^}]*function="${name}"[^}]*\\} 2\\n`));
});

test('bodies stream both ways, and a WebSocket opens', async () => {
  const name = await create(`require('node:http').createServer((request, response) => request.pipe(response))
    .on('upgrade', ({ headers }, socket) => {
      const accept = require('node:crypto').createHash('sha1').update(headers['sec-websocket-key'] + '258EAFA5-E914-47DA-95CA-C5AB0DC85B11').digest('base64');
      const seen = Buffer.from(headers['x-fission-caller'] + ' ' + headers.authorization);
      socket.write('HTTP/1.1 101 OK\\r\\nupgrade: websocket\\r\\nconnection: upgrade\\r\\nsec-websocket-accept: ' + accept + '\\r\\n\\r\\n');
      socket.end(Buffer.concat([Buffer.from([0x81, seen.length]), seen]));
    }).listen(process.env.PORT);`);
  const caller = await borrowToken(platform, [name]);
  const headers = { authorization: `Bearer ${caller.token}` };
  const upload = new PassThrough();
  upload.write('first');
  const { body } = await request(`${caller.url}/${name}`, { method: 'POST', headers, body: upload });
  expect(String(await once(body, 'data'))).toBe('first');
  upload.end();
  await body.dump();

  const url = `${caller.url.replace('http', 'ws')}/${name}`;
  expect(String((await once(new WebSocket(url, { headers }), 'message'))[0])).toBe(`${caller.name} undefined`);
  expect((await once(new WebSocket(url), 'error'))[0].message).toContain('401');
});

test("the callee's errors keep their causes to themselves", async () => {
  const throws = await create('module.exports = async () => { throw new Error("private cause"); };');
  const broken = await create('throw new Error("private cause");');
  const caller = await borrowToken(platform, [throws, broken]);
  const headers = { 'x-fission-debug': '1' };
  const replies = [await caller.call(throws, { headers }), await caller.call(broken, { headers })];
  expect(replies.map(({ json }) => json.code)).toEqual(['function_error', 'function_load_failed']);
  expect(replies.map(({ text }) => text).join()).not.toMatch(/private|stack/);
});

test("a name means the caller's own namespace, and a canary gets its share", async () => {
  const [name, namespace] = [uniqueName(), uniqueName('team')];
  await platform.write('POST', '/v1/namespaces', { metadata: { name: namespace } });
  await create(saying('theirs'), { metadata: { name } }, `?namespace=${namespace}`);
  const caller = await borrowToken(platform, [name]);
  expectProblem(await caller.call(`${name}?namespace=${namespace}`), 404, 'not_found');
  expectProblem(await caller.call(`${name}.${namespace}`), 403, 'forbidden');

  await create(saying('live'), { metadata: { name } });
  const { uid } = await platform.write('PATCH', `/v1/functions/${name}?promote=false`, { source: saying('candidate') });
  await platform.write('POST', '/v1/canaries', {
    metadata: { name },
    function: { name, uid },
    stepPercent: 50,
    intervalSeconds: 600,
  });
  const seen = new Set<string>();
  await eventually(async () => seen.add((await caller.call(name)).text).size === 2);
  expect([...seen].sort()).toEqual(['candidate', 'live']);
});

test('the port takes call tokens alone, and a token is good for nothing else and ends with its instance', async () => {
  const name = await create(saying('here'));
  const caller = await borrowToken(platform, [name]);
  const [instance] = await platform.instances(caller.name);
  const [, signature] = (await borrowToken(platform, [name])).token.split('.');
  for (const token of ['', 'admin-token', instance.id, `${instance.id}.${signature}`])
    expectProblem(await caller.call(name, { headers: { authorization: `Bearer ${token}` } }), 401, 'unauthorized');
  for (const path of ['metrics', 'healthz', `internal/invoke/${name}`, ''])
    expectProblem(await caller.call(path), 403, 'forbidden');

  const { controllerUrl, routerAdminUrl, poolmgrUrl } = platform.target;
  const headers = { authorization: `Bearer ${caller.token}`, 'x-fission-credential': caller.token };
  const others = [
    `${controllerUrl}/v1/functions`,
    `${routerAdminUrl}/internal/invoke/${name}`,
    `${poolmgrUrl}/metrics`,
  ];
  for (const url of [...others, instance.url]) expectProblem(await send(url, { headers }), 401, 'unauthorized');

  expect((await caller.call(name)).text).toBe('here');
  process.kill(instance.pid, 'SIGKILL');
  await eventually(async () => expectProblem(await caller.call(name), 401, 'unauthorized'));
});

test('a loop that branches and tells nothing of its depth comes to rest', async () => {
  const name = uniqueName();
  const code = `const { FISSION_CALL_URL, FISSION_CALL_TOKEN } = process.env;
  let running = 0;
  const again = () => fetch(FISSION_CALL_URL + '/${name}', { headers: { authorization: 'Bearer ' + FISSION_CALL_TOKEN } }).then((answer) => answer.text());
  require('node:http').createServer(async ({ url }, response) => {
    if (url.endsWith('/running')) return response.end(String(running));
    running++;
    const [text] = await Promise.all([again(), again()]);
    running--;
    response.end(text);
  }).listen(process.env.PORT);`;
  const fields = { command: ['node', 'server.js'], filename: 'server.js', requestsPerInstance: 2000, maxInstances: 1 };
  const { path } = await platform.deploy(code, { metadata: { name }, calls: [name], ...fields });
  expect((await platform.call(path)).text).toContain('loop_detected');
  expect((await platform.call(`${path}/running`)).text).toBe('0');
});

test('warm functions go on calling while the controller and the pool manager are down', async () => {
  const name = await create(saying('here'));
  const { path } = await borrowToken(platform, [name]);
  const { controller, poolmgr, router } = platform.installation;
  expect((await platform.call(`${path}?to=${name}`)).text).toBe('here');
  for (const { pid } of [controller, poolmgr]) process.kill(pid, 'SIGSTOP');
  try {
    await eventually(() => router.output.includes('Known instances go on serving'));
    expect((await platform.call(`${path}?to=${name}`)).text).toBe('here');
  } finally {
    for (const { pid } of [controller, poolmgr]) process.kill(pid, 'SIGCONT');
  }
  await eventually(() => router.output.includes('The pool manager answers again'));
});

test("a stopping router finishes a call that has yet to make its own, and the next router's port is found", async () => {
  const name = await create(saying('here'));
  const caller = await borrowToken(platform, [name]);
  const { router } = platform.installation;
  expect((await caller.call(name)).text).toBe('here');
  const lookup = { json: { name: caller.name }, headers: platform.authorization };
  const [{ url, credential }] = (await send(`${platform.target.poolmgrUrl}/v1/getServiceForFunction`, lookup)).json
    .instances;
  const probe = { headers: { 'x-fission-probe': '1', 'x-fission-credential': credential } };

  const slow = platform.call(`${caller.path}?to=${name}&ms=2000`);
  await eventually(async () => (await send(url, probe)).json.inFlight === 1, { intervalMs: 10 });
  const stopped = router.stop('SIGTERM');
  expect((await slow).text).toBe('here');
  expect(await stopped).toBe(0);

  await router.start();
  await eventually(async () => expect((await platform.call(`${caller.path}?to=${name}`)).text).toBe('here'));
});

test("a router that stops beside another fails none of that one's calls, though instances knew only its port", async () => {
  const name = await create(saying('here'));
  const { path } = await borrowToken(platform, [name]);
  const { router } = platform.installation;
  const replica = await platform.installation.addReplica('router');
  const metrics = () => send(`${replica.urls.routerAdmin}/metrics`, { headers: platform.authorization });
  await eventually(async () => (await metrics()).text.includes('\nfission_router_pool_manager_connected 1'));
  const call = async () => (await send(`${replica.urls.router}${path}?to=${name}&ms=300`)).text;
  const answers = new Set([await call()]);
  let isStopped = false;
  const callers = [1, 2].map(async () => {
    while (!isStopped) answers.add(await call());
    answers.add(await call());
  });
  const code = await router.stop('SIGTERM');
  isStopped = true;
  await Promise.all(callers);
  await replica.stop();
  await router.start();
  expect([code, ...answers]).toEqual([0, 'here']);
});
