import { describe, expect, test } from '@jest/globals';
import { once } from 'node:events';
import { Client, request } from 'undici';
import { WebSocket } from 'ws';
import { describeWith } from '../../support/needs.js';
import { expectProblem, send } from '../../support/platform.js';
import { useFunction, useRuntimes } from '../../support/runtime.js';
import { eventually } from '../../support/wait.mjs';

const APP = `
import asyncio, contextvars, json, logging, threading
user = contextvars.ContextVar("user", default="nobody")
go, thread_go = asyncio.Event(), threading.Event()
async def reply(send, value, status=200, headers=()):
    await send({"type": "http.response.start", "status": status, "headers": headers})
    await send({"type": "http.response.body", "body": value if isinstance(value, bytes) else json.dumps(value).encode()})
async def tick():
    while True: await asyncio.sleep(1)
async def later(text):
    await go.wait()
    print(text)
async def app(scope, receive, send):
    if scope["type"] == "lifespan":
        await receive()
        scope["state"]["ticker"] = asyncio.create_task(tick())
        await send({"type": "lifespan.startup.complete"})
        await receive()
        print("shut down")
        return await send({"type": "lifespan.shutdown.complete"})
    name = scope["path"].rpartition("/")[2]
    if scope["type"] == "websocket":
        await receive()
        if name == "fail": raise ValueError("no handshake")
        await send({"type": "websocket.accept", "headers": [(b"x-fission-refused", b"busy")]})
        while "text" in (message := await receive()):
            await send({"type": "websocket.send", "text": f"{scope['scheme']} {1 / int(message['text'])}"})
        return print("closed with", message["code"])
    if name == "scope":
        shown = {key: scope[key] for key in ("path", "root_path", "scheme", "client")}
        await reply(send, {**shown, "raw_path": scope["raw_path"].decode(), "state": list(scope["state"])})
        scope["state"]["mine"] = 1
    elif name == "headers":
        await reply(send, "", 503, [(b"set-cookie", b"a=1"), (b"set-cookie", b"b=2"), (b"X-Fission-Refused", b"busy")])
    elif name == "user":
        before = user.get()
        user.set("ada")
        while (await receive()).get("more_body"): await asyncio.sleep(0.001)
        await reply(send, before)
    elif name in ("stream", "broken"):
        await send({"type": "http.response.start", "status": 200})
        await send({"type": "http.response.body", "body": b"first", "more_body": True})
        if name == "broken": raise ValueError("midway")
        while (await receive())["type"] != "http.disconnect": pass
        print("caller left")
    elif name in ("stock", "page"):
        await reply(send, b"Internal Server Error" if name == "stock" else b"Sorry", 500)
        raise ValueError("behind the " + name)
    elif name == "exit": raise SystemExit(3)
    elif name == "log":
        logging.getLogger("uvicorn.error").info("through uvicorn")
        await reply(send, await asyncio.to_thread(print, "from a thread"))
    elif name == "background":
        await reply(send, "")
        await later("background done")
    elif name == "task":
        app.task = asyncio.create_task(later("task done"))
        await reply(send, await asyncio.to_thread(str, ""))
    elif name == "sleep":
        print("sleeping")
        try: await asyncio.sleep(600)
        finally: print("cancelled")
    elif name == "block":
        print("blocking")
        await asyncio.to_thread(thread_go.wait)
    elif name == "go":
        thread_go.set()
        asyncio.get_running_loop().call_later(float(scope["query_string"] or 0), go.set)
        await reply(send, "")
`;

const socketTo = (runtime, target = '/', headers = {}) =>
  new WebSocket(`ws://127.0.0.1:${runtime.port}${target}`, {
    headers: { 'x-fission-function-uid': runtime.uid, ...headers },
  });

async function abandon(runtime, target: string, logged: string) {
  const hangUp = new AbortController();
  const reply = runtime.call(target, { signal: hangUp.signal });
  await runtime.waitForLog(logged);
  hangUp.abort();
  await expect(reply).rejects.toThrow();
}

function asgiSuite() {
  const { start, serve } = useRuntimes('python');

  describe('once loaded', () => {
    const runtime = useFunction('python', APP, { filename: 'web.py', timeoutSeconds: 0.5, requestsPerInstance: 2 });

    test('it sees the caller, the stripped prefix, and its own copy of the state', async () => {
      const headers = {
        'x-forwarded-for': '192.0.2.7, 10.0.0.1',
        'x-forwarded-proto': 'https',
        'x-forwarded-prefix': '/caf%C3%A9',
      };
      await runtime().call('/scope');
      expect(JSON.parse((await runtime().call('/a%20b/scope', { headers })).text)).toEqual({
        ...{ path: '/café/a b/scope', raw_path: '/caf%C3%A9/a%20b/scope', root_path: '/café' },
        ...{ scheme: 'https', client: ['192.0.2.7', 0], state: ['ticker'] },
      });
    });

    test('it sets two cookies, but none of the headers of the platform', async () => {
      const { headers } = await runtime().call('/headers');
      expect(headers['set-cookie']).toEqual(['a=1', 'b=2']);
      expect(headers).not.toHaveProperty('x-fission-refused');
    });

    test("no call inherits another's context variables on the same connection", async () => {
      const client = new Client(runtime().url);
      for (const body of [Buffer.alloc(2_000_000), 'short']) {
        expect(await (await client.request({ path: '/user', method: 'POST', body })).body.json()).toBe('nobody');
      }
      await client.close();
    });

    test('it streams, hears that the caller has left, and has a stream cut that fails', async () => {
      const { body } = await request(`${runtime().url}/stream`);
      expect(String((await body[Symbol.asyncIterator]().next()).value)).toBe('first');
      body.destroy();
      await runtime().waitForLog('caller left');
      await expect(runtime().call('/broken')).rejects.toThrow();
      await runtime().waitForLog('ValueError: midway');
    });

    test("an exception replaces a framework's stock 500, but not the app's own page", async () => {
      expect((await runtime().debug('/stock')).json.detail).toMatch(/^web\.py:\d+: ValueError: behind the stock$/);
      expect(await runtime().call('/page')).toMatchObject({ status: 500, text: 'Sorry' });
      await runtime().waitForLog('behind the page');
    });

    test.each(['/exit', '/no-reply'])('%s fails the call alone', async (target) => {
      expectProblem(await runtime().call(target), 500, 'function_error');
    });

    test("uvicorn's logger and a pool's thread log with the request's id", async () => {
      await runtime().call('/log', { headers: { 'x-request-id': 'talk' } });
      await runtime().waitForLog('from a thread');
      const lines = runtime().logs.filter(({ requestId }) => requestId === 'talk');
      expect(lines.map(({ message }) => message)).toEqual(['INFO: through uvicorn', 'from a thread']);
    });

    test('a WebSocket holds a slot, is refused past the limit, and is closed by an exception', async () => {
      const [one, two] = [socketTo(runtime(), '/', { 'X-Forwarded-Proto': 'https' }), socketTo(runtime())];
      const [[accepted]] = await Promise.all([once(one, 'upgrade'), once(one, 'open'), once(two, 'open')]);
      expect(accepted.headers).not.toHaveProperty('x-fission-refused');
      one.send('4');
      expect(String((await once(one, 'message'))[0])).toBe('wss 0.25');
      const [, refused] = await once(socketTo(runtime()), 'unexpected-response');
      expect([refused.statusCode, refused.headers['x-fission-refused']]).toEqual([503, 'busy']);

      one.send('0');
      expect((await once(one, 'close'))[0]).toBe(1011);
      two.close(4001);
      await runtime().waitForLog('closed with 4001');
      await runtime().waitForCalls(0);
      const [, failed] = await once(socketTo(runtime(), '/fail'), 'unexpected-response');
      expect([failed.statusCode, failed.headers['x-fission-error']]).toEqual([500, 'function_error']);
      expect(runtime().logText).not.toMatch(/accepted|connection open/);
    });

    test('an abandoned call is cancelled at its timeout, and the instance goes on', async () => {
      await abandon(runtime(), '/sleep', 'sleeping');
      await runtime().waitForLog('cancelled');
      await runtime().waitForCalls(0);
      expect(runtime().logText).not.toContain('CancelledError');
    });

    test('probes go unanswered while a thread runs on past the timeout', async () => {
      await abandon(runtime(), '/block', 'blocking');
      const probe = () =>
        send(runtime().url, { headers: { 'x-fission-probe': '1' }, signal: AbortSignal.timeout(1000) });
      await eventually(() => expect(probe()).rejects.toThrow());
      await runtime().call('/go');
      await runtime().waitForCalls(0);
    });
  });

  test('a connection from before the load reaches the app', async () => {
    const runtime = await start();
    const client = new Client(runtime.url);
    let connections = 0;
    client.on('connect', () => connections++);
    await (await client.request({ path: '/healthz', method: 'GET' })).body.dump();
    await runtime.load(APP);
    expect(await (await client.request({ path: '/user', method: 'GET' })).body.json()).toBe('nobody');
    expect(connections).toBe(1);
    await client.close();
  });

  test.each(['background', 'task'])(
    'a stop closes WebSockets, waits for %s work but not for the lifespan or idle threads, and shuts down',
    async (kind) => {
      const runtime = await serve(APP, { timeoutSeconds: 600 });
      const socket = socketTo(runtime);
      await once(socket, 'open');
      await runtime.call(`/${kind}`);
      expect((await runtime.probe()).background).toBe(kind === 'background' ? 1 : undefined);
      await runtime.call('/go?1');
      runtime.child.stdin.end();
      expect((await once(socket, 'close'))[0]).toBe(1012);
      expect(await runtime.exited).toBe(0);
      const lines = runtime.logText.split('\n');
      expect([lines.slice(0, 2).sort(), lines.slice(2)]).toEqual([
        ['closed with 1012', `${kind} done`].sort(),
        ['shut down'],
      ]);
    },
  );

  test.each([
    ['raise OSError("no database")', /^web\.py:5: OSError: no database$/],
    ['return', /startup failed: as reported/],
  ])('a failed start-up that ends in `%s` fails the load', async (ending, detail) => {
    const code = `
async def app(scope, receive, send):
    await receive()
    await send({"type": "lifespan.startup.failed", "message": "as reported"})
    ${ending}`;
    const reply = await (await start()).specialize(code, { filename: 'web.py' });
    expectProblem(reply, 502, 'function_load_failed');
    expect(reply.json.detail).toMatch(detail);
  });

  test("the app's own packages and the server's stay apart", async () => {
    const names = ['h11', 'websockets', 'httptools', 'typing_extensions', 'anyio', 'click', 'flask', 'uvicorn'];
    const files = {
      ...Object.fromEntries(names.map((name) => [`.packages/${name}/__init__.py`, 'OWN = True\nrun = exit'])),
      '.packages/watchfiles.py': 'raise RuntimeError("the runtime imported this")',
      'main.py': `import ${names.join(', ')}\n${APP}\nassert ${names.map((name) => `${name}.OWN`).join(' and ')}\nuvicorn.run(app)`,
    };
    const socket = socketTo(await serve(files));
    await once(socket, 'open');
    socket.send('2');
    expect(String((await once(socket, 'message'))[0])).toBe('ws 0.5');
    socket.terminate();
  });
}

describeWith('python', 'an ASGI app in the Python runtime', asgiSuite);
