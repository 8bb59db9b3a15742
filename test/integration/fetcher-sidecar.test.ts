import { afterAll, afterEach, beforeAll, describe, expect, it } from '@jest/globals';
import { createHash, randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer, type Server, type ServerResponse } from 'node:http';
import path from 'node:path';
import { json } from 'node:stream/consumers';
import { type ErrorCode, PlatformError } from '../../src/api/errors.js';
import { NODE_RUNTIME_FLAG, RUNTIME_HEADER } from '../../src/api/protocol/runtime.js';
import { sendProblem } from '../../src/modules/platform/http/problem.js';
import { makeZip } from '../support/archives.js';
import { BUNDLE, cleanEnv } from '../support/bundle.mjs';
import { expectProblem, send } from '../support/platform.js';
import { Daemon, freePorts } from '../support/processes.mjs';
import { useScratch } from '../support/scratch.js';
import { TicketDesk } from '../support/ticket-desk.js';
import { eventually } from '../support/wait.mjs';

const HELLO = 'module.exports = async () => process.env.GREETING ?? "hello";';
const RUNTIME = path.join(path.dirname(BUNDLE), 'runtime/node/main.js');
const SIDECAR = path.join(path.dirname(BUNDLE), 'runtime/sidecar/main.js');

const desk = new TicketDesk();
const daemons: Daemon[] = [];
const servers: Server[] = [];
beforeAll(() => desk.start());
afterAll(() => desk.stop());
afterEach(async () => {
  desk.routes.clear();
  for (const server of servers.splice(0)) server.close().closeAllConnections();
  await Promise.all(daemons.splice(0).map((daemon) => daemon.stop('SIGKILL')));
});
const at = useScratch();

async function startPod({ native, folder = at(), more = {} }: { native: boolean; folder?: string; more?: object }) {
  mkdirSync(folder, { recursive: true });
  const [port, runtimePort] = await freePorts(2);
  const env = cleanEnv({
    ...{ FISSION_CONTROLLER_URL: desk.url, FISSION_INSTANCE: 'pod-1', FISSION_SHARED_DIR: folder },
    ...{ FISSION_FETCHER_HOST: '127.0.0.1', FISSION_FETCHER_PORT: port, FISSION_NATIVE_RUNTIME: native ? '1' : '' },
    ...{ FISSION_RUNTIME_HOST: '127.0.0.1', FISSION_RUNTIME_PORT: runtimePort },
    ...more,
  });
  const sidecar = new Daemon(process.execPath, [SIDECAR], { env }).spawn();
  const runtime = new Daemon(process.execPath, [NODE_RUNTIME_FLAG, RUNTIME], { env });
  daemons.push(sidecar, runtime);
  const url = `http://127.0.0.1:${port}`;
  const pod = {
    ...{ sidecar, runtime, runtimePort, url },
    state: async () => (await send(`${url}/v1/state`)).json,
    claim: (ticket: string, more = {}) =>
      send(`${url}/v1/specialize`, { json: { ticket, credential: 'secret', ...more } }),
    ready: () => eventually(async () => (await pod.state()).phase === 'generic'),
    specialize: (ticket: string) => send(`${url}/v1/specialize`, { json: { ticket } }),
    call: (query = '') =>
      send(`http://127.0.0.1:${runtimePort}/${query}`, { headers: { 'x-fission-function-uid': 'uid-1' } }),
  };
  await eventually(pod.state);
  return pod;
}

async function startReadyPod(folder?: string) {
  const pod = await startPod({ native: true, folder });
  pod.runtime.spawn();
  await pod.ready();
  return pod;
}

describe('beside our runtime', () => {
  it('is ready once the runtime is, survives bad callers, and takes exactly one ticket', async () => {
    const pod = await startPod({ native: true });
    expect(await pod.state()).toEqual({ phase: 'starting' });
    pod.runtime.spawn();
    await pod.ready();

    expectProblem(await pod.specialize('forged'), 401, 'unauthorized');
    for (const body of ['null', '{', '{"ticket": 1}']) {
      expectProblem(await send(`${pod.url}/v1/specialize`, { body }), 400, 'invalid_argument');
    }
    expectProblem(await pod.specialize('x'.repeat(500_000)), 413, 'payload_too_large');
    expectProblem(await send(`${pod.url}/other`), 404, 'not_found');
    expect(await pod.state()).toEqual({ phase: 'generic' });

    const tickets = Array.from({ length: 5 }, () =>
      desk.grant(makeZip({ 'index.js': HELLO }), { env: { GREETING: 'hi' } }),
    );
    const replies = await Promise.all(tickets.map(pod.specialize));
    expect(replies.map(({ status }) => status).sort()).toEqual([200, 409, 409, 409, 409]);
    expect(await pod.state()).toMatchObject({ phase: 'specialized', name: 'hello', uid: 'uid-1', native: true });
    expect((await pod.call()).text).toBe('hi');
    expect(await pod.sidecar.stop('SIGTERM')).toBe(0);

    pod.sidecar.spawn();
    expect(await eventually(pod.state)).toMatchObject({ phase: 'failed' });
    expectProblem(await pod.specialize(desk.grant(HELLO)), 409, 'in_use');
  });

  it.each([true, false])(
    'tells only the holder of the credential what it holds (known as ours: %s)',
    async (native) => {
      const pod = await startPod({ native });
      pod.runtime.spawn();
      await pod.ready();
      expectProblem(await pod.claim('forged', { credential: 'forged' }), 401, 'unauthorized');
      expect((await pod.claim(desk.grant(HELLO))).json).toMatchObject({ native: true, takesCredential: true });
      expect(await pod.state()).toEqual({ phase: 'claimed' });
      expectProblem(await send(`${pod.url}/v1/prepared`), 401, 'unauthorized');
      expectProblem(await pod.call(), 401, 'unauthorized');

      const headers = { 'x-fission-credential': 'secret' };
      const state = await send(`${pod.url}/v1/state`, { headers });
      expect(state.json).toMatchObject({ phase: 'specialized', uid: 'uid-1', takesCredential: true });
      expect((await send(`${pod.url}/v1/prepared`, { headers })).status).toBe(200);
      expect((await send(`http://127.0.0.1:${pod.runtimePort}`, { headers })).status).toBe(200);
    },
  );

  it('announces its pod as soon as the runtime listens, and again if that is refused', async () => {
    const heard: unknown[] = [];
    desk.routes.set('POST /internal/announce', (response, body) => {
      response.writeHead(heard.push(JSON.parse(body.toString())) === 1 ? 401 : 204).end();
    });
    writeFileSync(at('token'), 'mine');
    const more = { FISSION_POOLMGR_URL: desk.url, FISSION_IDENTITY_FILE: at('token'), FISSION_POD_IP: '127.0.0.1' };
    const pod = await startPod({ native: true, more });
    expect(heard).toEqual([]);
    pod.runtime.spawn();
    await eventually(() => heard.length === 2);
    expect(heard[1]).toEqual({ instance: 'pod-1', token: 'mine', address: '127.0.0.1' });
    expect((await pod.specialize(desk.grant(HELLO))).status).toBe(200);
  });

  it('refuses quickly while too many tickets are being checked', async () => {
    const pod = await startReadyPod();
    const held: (() => void)[] = [];
    const slow = desk.grant('', {}, (response) => held.push(() => response.writeHead(500).end()));
    const waiting = Array.from({ length: 32 }, () => pod.specialize(slow));
    await eventually(() => held.length === 32);
    expectProblem(await pod.specialize(slow), 429, 'too_many_requests');
    for (const release of held) release();
    await Promise.all(waiting);
    expect((await pod.specialize(desk.grant(HELLO))).json).toMatchObject({ native: true });

    await pod.runtime.stop('SIGKILL');
    pod.runtime.spawn();
    await eventually(pod.call);
    expect(await pod.state()).toEqual({ phase: 'failed', namespace: 'default', name: 'hello', uid: 'uid-1' });
  });

  it('reports code that does not load with its line, and stays used', async () => {
    const pod = await startReadyPod();
    const reply = await pod.specialize(desk.grant('\nmodule.exports = (;', { filename: 'bad.js' }));
    expectProblem(reply, 502, 'function_load_failed');
    expect(reply.json.stack).toContain('bad.js:2');
    expect(await pod.state()).toEqual({ phase: 'failed', namespace: 'default', name: 'hello', uid: 'uid-1' });
    expectProblem(await pod.specialize(desk.grant(HELLO)), 409, 'in_use');
  });
});

describe('with a load pack', () => {
  const CODE = makeZip({
    'index.js': `module.exports = async ({ request: { query } }) =>
      query.read ? require('fs').readFileSync(query.read, 'utf8') : 'hello';`,
    'page.txt': 'a page',
  });
  const sendCode = (response: ServerResponse) => response.end(CODE);
  const refuse = (code: ErrorCode) => (response: ServerResponse) =>
    sendProblem(response, new PlatformError(code, 'The file is gone.'), randomUUID());

  /** Has one pod make the pack, and starts a second from it, whose requests for the code go to `answer`. */
  async function startFromPack(answer: (response: ServerResponse) => unknown) {
    const first = await startReadyPod(at('one'));
    const probe = await send(`http://127.0.0.1:${first.runtimePort}/`, { headers: { [RUNTIME_HEADER.probe]: '1' } });
    let bytes: Buffer = Buffer.alloc(0);
    desk.routes.set('GET /internal/code', sendCode);
    desk.routes.set('PUT /internal/pack', (response, body) => ((bytes = body), response.end()));
    expect((await first.specialize(desk.grant(CODE, { grant: 'one' }))).status).toBe(200);
    expect((await send(`${first.url}/v1/prepared`)).status).toBe(200);
    await first.sidecar.stop('SIGKILL');

    const pack = { ...probe.json.packs, size: bytes.length, sha256: createHash('sha256').update(bytes).digest('hex') };
    desk.routes.set('GET /internal/pack', (response) => response.end(bytes));
    desk.routes.set('GET /internal/code', answer);
    const pod = await startReadyPod(at('two'));
    expect((await pod.specialize(desk.grant(CODE, { grant: 'two', pack }))).status).toBe(200);
    return pod;
  }

  it('serves without its files while the controller is away, and a call that needs them waits', async () => {
    const failures = [
      (response: ServerResponse) => response.writeHead(502).end(),
      (response: ServerResponse) => response.write(CODE.subarray(0, 10), () => response.destroy()),
      refuse('store_unavailable'),
    ];
    let asked = 0;
    const pod = await startFromPack((response) => failures[asked++ % failures.length](response));
    expect((await pod.call()).text).toBe('hello');
    const waiting = pod.call('?read=page.txt');
    await eventually(() => asked > failures.length);
    desk.routes.set('GET /internal/code', sendCode);
    expect((await waiting).text).toBe('a page');
  });

  it.each<ErrorCode>(['unauthorized', 'not_found'])(
    'leaves a replica of the last release, which answers a grant with %s',
    async (code) => {
      let old: unknown;
      const pod = await startFromPack((response) =>
        (old ??= response.socket) === response.socket ? refuse(code)(response) : sendCode(response),
      );
      expect((await pod.call('?read=page.txt')).text).toBe('a page');
    },
  );

  it('ends an instance whose files cannot be had, and says why', async () => {
    const held: ServerResponse[] = [];
    const pod = await startFromPack((response) => held.push(response));
    expect((await pod.call()).text).toBe('hello');
    desk.routes.set('GET /internal/code', refuse('not_found'));
    held.forEach(refuse('not_found'));
    expect(await pod.runtime.exited).toBe(1);
    await eventually(() => expect(pod.runtime.output).toMatch(/files did not arrive: The file is gone/));
    expect(await pod.state()).toMatchObject({ phase: 'failed' });
  });
});

describe('beside a plain image', () => {
  type Reply = (response: ServerResponse) => unknown;
  const says =
    (status: number, text = 'No such class'): Reply =>
    (response) =>
      response.writeHead(status).end(text);

  async function startPlainPod(version2 = says(202), version1 = version2) {
    const pod = await startPod({ native: false });
    const requests: any[] = [];
    const server = createServer(async (request, response) => {
      requests.push({ url: request.url, body: await json(request).catch(() => undefined) });
      (request.url === '/specialize' ? version1 : version2)(response);
    });
    servers.push(server);
    await once(server.listen(pod.runtimePort, '127.0.0.1'), 'listening');
    await pod.ready();
    return { ...pod, requests, server };
  }

  it('never sends it the credential, even if it answers as one of ours', async () => {
    const pod = await startPlainPod((response) => response.writeHead(200, { 'x-fission-runtime': '1' }).end('{}'));
    expect((await pod.claim(desk.grant('code'))).json).toMatchObject({ native: true, takesCredential: false });
    expect(JSON.stringify(pod.requests)).not.toContain('secret');
  });

  it('fails a function with calls, which it cannot be given the variables for', async () => {
    const pod = await startPlainPod();
    const reply = await pod.claim(desk.grant('code'), { callVariables: { FISSION_CALL_TOKEN: 'token' } });
    expectProblem(reply, 502, 'function_load_failed');
    expect(reply.json.detail).toContain('"calls"');
  });

  it('sends nothing but the specialize request, and notices when the image goes', async () => {
    const pod = await startPlainPod();
    expect((await pod.specialize(desk.grant('code', { entrypoint: 'a.b' }))).json).toMatchObject({ native: false });
    expect(await pod.state()).toMatchObject({ phase: 'specialized', native: false });
    expect(pod.requests).toMatchObject([
      { url: '/v2/specialize', body: { filepath: at('deployarchive'), functionName: 'a.b' } },
    ]);
    expect(readFileSync(at('deployarchive'), 'utf8')).toBe('code');
    await once(pod.server.close(), 'close');
    expect(await pod.state()).toMatchObject({ phase: 'failed' });
  });

  it.each<[object, number, RegExp]>([
    [
      { env: { KEY: 'value' }, signature: 'fetch' },
      202,
      /"env" or "secrets" and the signature "fetch".*plain protocol/,
    ],
    [{}, 500, /500: No such class/],
  ])('says why a function with %j does not load', async (fields, status, detail) => {
    const reply = await (await startPlainPod(says(status))).specialize(desk.grant('code', fields));
    expectProblem(reply, 502, 'function_load_failed');
    expect(reply.json.detail).toMatch(detail);
  });

  it.each([404, 400])('uses version 1 for a single file when version 2 is answered with %d', async (status) => {
    const pod = await startPlainPod(says(status), says(200, ''));
    expect((await pod.specialize(desk.grant('code'))).json).toMatchObject({ native: false });
    expect(pod.requests.map(({ url }) => url)).toEqual(['/v2/specialize', '/specialize']);
    expect(readFileSync(at('user'), 'utf8')).toBe('code');
  });

  const FOREIGN = "The environment's image does not speak the runtime protocol.";
  const FAILED = 'The runtime did not load the function.';
  const twice = (outcome: string) => [outcome, outcome];
  it.each<[string, Reply[], string, string[]]>([
    ['knows neither path', [says(405, ''), says(404, 'No.')], FOREIGN, ['with 405', 'with 404: No.']],
    ['has a page for all paths', [says(200, '<!DOCTYPE html>\n<p>')], FOREIGN, twice('with 200: <!DOCTYPE html> <p>')],
    ['fails in version 1', [says(404, ''), says(500, 'Line 3')], FAILED, ['with 404', 'with 500: Line 3']],
    ['refuses the entrypoint', [says(400), says(200)], FAILED, ['with 400: No such class']],
    ['is no HTTP server', [({ socket }) => socket!.end('-ERR what\r\n')], FOREIGN, ['not HTTP: "-ERR what\\r\\n"']],
    ['hangs up', [(response) => response.destroy()], 'The instance exited while loading', ['with no answer']],
  ])('says what it tried with an image that %s', async (_, replies, verdict, outcomes) => {
    const pod = await startPlainPod(...replies);
    const reply = await pod.specialize(desk.grant('code', { entrypoint: 'main', env: { KEY: 'value' } }));
    expectProblem(reply, 502, 'function_load_failed');
    const [first, ...tried] = reply.json.detail.split('\n');
    expect(first).toContain(verdict);
    expect(tried).toHaveLength(outcomes.length);
    for (const [index, outcome] of outcomes.entries()) {
      expect(tried[index]).toContain(`POST ${['/v2/specialize', '/specialize'][index]} on port ${pod.runtimePort} `);
      expect(tried[index].slice(-outcome.length)).toBe(outcome);
    }
  });
});

it('names a missing setting in one line', async () => {
  const sidecar = new Daemon(process.execPath, [BUNDLE, 'fetcher'], { env: cleanEnv() }).spawn();
  expect(await sidecar.exited).toBe(1);
  await eventually(() => expect(sidecar.output).toBe('fission-bundle fetcher: FISSION_CONTROLLER_URL is not set\n'));
});
