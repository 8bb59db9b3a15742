import { expect, test } from '@jest/globals';
import { once } from 'node:events';
import { request as httpRequest } from 'node:http';
import { request } from 'undici';
import { HEADER } from '../../src/api/headers.js';
import { INTERNAL_PATH } from '../../src/api/protocol/internal.js';
import { Bundle } from '../support/bundle.mjs';
import { routerMetric, saying, syncRouter, underLoad } from '../support/calls.js';
import { expectProblem, send, usePrivatePlatform } from '../support/platform.js';
import { freePorts } from '../support/processes.mjs';
import { eventually } from '../support/wait.mjs';
import { openSocket, serve, SHOUTING_SOCKET } from '../support/wire.js';

const platform = usePrivatePlatform();

/** Stands for a controller whose watch stream stays open and says nothing, which is the hardest cut to notice. */
async function silentController(open: boolean) {
  const state = { open, watches: 0 };
  const proxy = await serve((incoming, response) => {
    if (!state.open) return void response.destroy();
    if (incoming.url.startsWith('/v1/watch')) return void response.write(`: cut ${++state.watches}\n\n`);
    const outgoing = httpRequest(platform.target.controllerUrl + incoming.url, (answer) =>
      answer.pipe(response.writeHead(answer.statusCode, answer.headers)),
    );
    outgoing.on('error', () => response.destroy()).end();
  });
  return { proxy, state };
}

test('before it has routes a router answers 503, and then the poller alone keeps them right', async () => {
  const { proxy, state } = await silentController(false);
  const [port, admin] = await freePorts(2);
  const flags = { 'controller-url': proxy.url, 'router-port': port, 'router-admin-port': admin, 'poll-interval': 0.1 };
  const router = new Bundle(['router'], { ...platform.installation.flags, ...flags }).spawn();
  const call = (path: string) => send(`http://127.0.0.1:${port}${path}`);
  const ready = async () => (await send(`http://127.0.0.1:${admin}/readyz`)).status;
  try {
    expectProblem(await eventually(() => call('/')), 503, 'unavailable');
    expect(await ready()).toBe(503);
    state.open = true;
    await eventually(async () => state.watches > 0 && (await ready()) === 200);

    const { name, path, trigger } = await platform.deploy(saying('one'));
    await eventually(async () => expect((await call(path)).text).toBe('one'));
    await platform.write('PATCH', `/v1/functions/${name}`, { source: saying('two') });
    await eventually(async () => expect((await call(path)).text).toBe('two'));
    await platform.write('DELETE', `/v1/triggers/http/${trigger}`);
    await eventually(async () => expectProblem(await call(path), 404, 'route_not_found'));
  } finally {
    await router.stop();
    proxy.close();
  }
});

test('an invoke brings a router up to the revision that it carries, which the function does not see', async () => {
  const { proxy } = await silentController(true);
  const router = await platform.installation.addReplica('router', {
    'controller-url': proxy.url,
    'poll-interval': 600,
  });
  try {
    const { name } = await platform.createFunction(
      `module.exports = async ({ request }) => request.get('x-fission-revision') ?? 'unseen';`,
    );
    const invoke = (headers = {}) => send(`${router.urls.routerAdmin}${INTERNAL_PATH.invoke}/${name}/`, { headers });
    expectProblem(await invoke(), 404, 'not_found');
    expectProblem(await invoke({ [HEADER.revision]: 'soon' }), 404, 'not_found');
    const revision = (await send(`${platform.target.controllerUrl}/v1/functions`)).headers[HEADER.revision];
    await eventually(async () => expect((await invoke({ [HEADER.revision]: revision })).text).toBe('unseen'));
  } finally {
    await router.stop();
    proxy.close();
  }
});

test('routes and functions change under load with no failed call', async () => {
  const a = await platform.deploy(saying('a'));
  const b = await platform.createFunction(saying('b'));
  const answers = await underLoad(
    () => platform.call(`${a.path}/x`, { body: 'hello' }),
    async (sofar) => {
      const seen = (text: string) => eventually(() => sofar.at(-1) === `200 ${text}`, { intervalMs: 10 });
      for (const round of [1, 2, 3]) {
        await platform.write('PATCH', `/v1/functions/${a.name}`, { source: saying(`a${round}`) });
        await seen(`a${round}`);
        const closer = await platform.createRoute(`${a.path}/{id}`, b.name);
        await seen('b');
        await platform.write('PATCH', `/v1/triggers/http/${closer.name}`, { function: { name: a.name } });
        await platform.write('DELETE', `/v1/triggers/http/${closer.name}`);
      }
    },
  );
  expect(answers.filter((answer) => !/^200 (a\d?|b)$/.test(answer))).toEqual([]);
});

test('a slow reader holds the function back, without filling the router or timing out', async () => {
  const code = `let sent = 0;
    module.exports = (request, response) => {
      if (request.url.endsWith('/sent')) return response.end(String(sent));
      const chunk = Buffer.alloc(2 ** 20);
      require('node:stream').Readable.from((function* () { while (sent < 1024) { sent++; yield chunk; } })()).pipe(response);
    };`;
  const { path } = await platform.deploy(code, { signature: 'http', timeoutSeconds: 1 });
  const memory = async () => {
    const { text } = await send(`${platform.target.routerAdminUrl}/metrics`);
    return Number(/^process_resident_memory_bytes (\d+)/m.exec(text)[1]) / 2 ** 20;
  };
  const before = await memory();
  const { body } = await request(platform.target.routerUrl + path);
  // Longer than the timeout, and time enough to buffer hundreds of megabytes.
  await new Promise((resolve) => setTimeout(resolve, 1500));
  expect(Number((await platform.call(`${path}/sent`)).text)).toBeLessThan(64);
  let received = 0;
  for await (const chunk of body) received += chunk.length;
  expect(received).toBe(2 ** 30);
  expect((await memory()) - before).toBeLessThan(100);
});

test('two routers keep to the limits together, and one of them stops without failing a call', async () => {
  const code = `let now = 0, most = 0;
    module.exports = async ({ request }) => {
      most = Math.max(most, ++now);
      await new Promise((resolve) => setTimeout(resolve, Number(request.query.ms)));
      now--;
      return String(most);
    };`;
  const { name, path } = await platform.deploy(code, { requestsPerInstance: 2, maxInstances: 1 });
  const chat = await platform.deploy(SHOUTING_SOCKET);
  const second = await platform.installation.addReplica('router');
  const { router, routerAdmin } = second.urls;
  await syncRouter(platform, routerAdmin);

  const both = [platform.target.routerUrl, router];
  const replies = await Promise.all(
    Array.from({ length: 40 }, (_, index) => send(`${both[index % 2]}${path}?ms=20`, { body: 'x' })),
  );
  expect(replies.filter(({ status, text }) => status !== 200 || Number(text) > 2)).toEqual([]);
  expect(await platform.instances(name)).toHaveLength(1);

  const { socket } = await openSocket(router + chat.path);
  const socketClosed = once(socket, 'close');
  const last = Array.from({ length: 4 }, () => send(`${router}${path}?ms=1500`));
  await eventually(
    async () => (await routerMetric(routerAdmin, `queue_depth{function_namespace="default",function="${name}"}`)) === 2,
  );
  const exit = second.stop('SIGTERM');
  expect((await Promise.all(last)).map(({ status, headers }) => `${status} ${headers.connection}`)).toEqual(
    Array(4).fill('200 close'),
  );
  await socketClosed;
  expect(await exit).toBe(0);
});

test('a running canary takes its share of the calls', async () => {
  const { name, path } = await platform.deploy(saying('old'));
  const { uid } = await platform.write('PATCH', `/v1/functions/${name}?promote=false`, { source: saying('new') });
  await platform.write('POST', '/v1/canaries', {
    metadata: { name },
    function: { name, uid },
    stepPercent: 25,
    intervalSeconds: 600,
  });
  await eventually(async () => (await platform.call(path)).text === 'new');
  const texts = [];
  for (let index = 0; index < 20; index++) texts.push((await platform.call(path)).text);
  expect(texts.filter((text) => text === 'new')).toHaveLength(5);
});

test("metrics count a function's calls, and go with the function", async () => {
  const { name, path } = await platform.deploy(`module.exports = async ({ request }) => {
    if (request.method === 'POST') throw new Error('no');
  };`);
  await Promise.all([platform.call(path), platform.call(`${path}/other`), platform.call(path, { body: 'x' })]);
  await platform.call(`/${name}-missing`);
  const scrape = async () => (await send(`${platform.target.routerAdminUrl}/metrics`)).text;
  const label = `function_namespace="default",function="${name}"`;
  await eventually(async () =>
    expect((await scrape()).split('\n')).toEqual(
      expect.arrayContaining([
        `fission_router_calls_total{${label},status="2xx"} 2`,
        `fission_router_calls_total{${label},status="5xx"} 1`,
        `fission_router_errors_total{${label},code="function_error"} 1`,
        `fission_router_call_duration_seconds_bucket{${label},le="+Inf"} 3`,
        `fission_router_cold_start_duration_seconds_count{${label}} 1`,
        `fission_router_queue_depth{${label}} 0`,
        'fission_router_unrouted_total{code="route_not_found"} 1',
        'fission_router_pool_manager_connected 1',
      ]),
    ),
  );
  await platform.write('DELETE', `/v1/functions/${name}?cascade=true`);
  expect(await scrape()).not.toContain(name);
});

test('with a collector named, a cold call shows its queueing, lookup, fetch, load and call', async () => {
  const spans: any[] = [];
  const collector = await serve(async (incoming, response) => {
    const { resourceSpans } = JSON.parse(Buffer.concat(await incoming.toArray()).toString());
    spans.push(...resourceSpans.flatMap(({ scopeSpans }) => scopeSpans.flatMap((scope) => scope.spans)));
    response.end('{}');
  });
  const { name, path } = await platform.deploy(`module.exports = async ({ request }) => request.get('traceparent');`);
  const env = { OTEL_EXPORTER_OTLP_ENDPOINT: collector.url, OTEL_EXPORTER_OTLP_PROTOCOL: 'http/json' };
  const flags = { ...platform.installation.flags, 'router-port': 0, 'router-admin-port': 0 };
  const router = await new Bundle(['router'], flags, env).start();
  const [traceId, parentId] = ['0af7651916cd43dd8448eb211c80319c', 'b7ad6b7169203331'];
  const { text } = await send(router.urls.router + path, { headers: { traceparent: `00-${traceId}-${parentId}-01` } });
  await eventually(() =>
    routerMetric(
      router.urls.routerAdmin,
      `cold_start_duration_seconds_count{function_namespace="default",function="${name}"}`,
    ).then(Boolean),
  );
  // Stopping sends what is left.
  await router.stop();
  collector.close();

  const root = `GET ${path}/*`;
  const nameOf = (id: string) => spans.find(({ spanId }) => spanId === id)?.name ?? id;
  expect(Object.fromEntries(spans.map((span) => [span.name, nameOf(span.parentSpanId)]))).toEqual({
    [root]: parentId,
    ...{ queue: root, call: root, lookup: 'queue', claim: 'lookup', fetch: 'lookup', load: 'lookup' },
  });
  expect(new Set(spans.map((span) => span.traceId))).toEqual(new Set([traceId]));
  expect(text).toBe(`00-${traceId}-${spans.find((span) => span.name === 'call').spanId}-01`);
});
