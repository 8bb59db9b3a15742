// These tests run three routers, and stop the roles that the guards depend on.
import { beforeAll, expect, test } from '@jest/globals';
import { once } from 'node:events';
import { createServer, request as httpRequest } from 'node:http';
import type { AddressInfo } from 'node:net';
import { routerMetric, saying, syncRouter } from '../support/calls.js';
import { createKeys, tally, withKey } from '../support/guards.js';
import { describeWith } from '../support/needs.js';
import { expectProblem, send, uniqueName, usePrivatePlatform } from '../support/platform.js';
import { eventually } from '../support/wait.mjs';

describeWith('etcd', 'three routers', () => {
  const platform = usePrivatePlatform({ split: true });
  let routers: any[];
  let hello: string;

  const connected = (expected: number) =>
    Promise.all(
      routers.map(({ urls }) =>
        eventually(async () => (await routerMetric(urls.routerAdmin, 'pool_manager_connected')) === expected),
      ),
    );
  const callAt = (index: number, path: string, options = {}) => send(routers[index].urls.router + path, options);

  async function guarded(guards: object): Promise<string> {
    const path = `/${uniqueName()}`;
    await platform.createRoute(path, hello, guards);
    for (const { urls } of routers) await syncRouter(platform, urls.routerAdmin);
    return path;
  }
  const limitedTo = (requests: number) => guarded({ rateLimit: { requests, perSeconds: 3600 } });

  function expectNear(counts: Record<number, number>, limit: number) {
    expect(Object.keys(counts)).toEqual(['200', '429']);
    expect(counts[200]).toBeGreaterThanOrEqual(0.8 * limit);
    expect(counts[200]).toBeLessThanOrEqual(1.2 * limit);
  }

  beforeAll(async () => {
    const { installation } = platform;
    routers = [installation.router, ...(await Promise.all([1, 2].map(() => installation.addReplica('router'))))];
    hello = (await platform.createFunction(saying('hello'))).name;
    await connected(1);
    await callAt(0, await guarded({}));
  });

  test.each<[string, number, (index: number) => number]>([
    ['evenly', 10, (index) => index % 3],
    ['to one router', 10, () => 1],
    ['evenly', 200, (index) => index % 3],
    ['mostly to one router', 200, (index) => Math.max(0, (index % 20) - 17)],
  ])('calls that come %s share a limit of %d', async (_how, limit, routerOf) => {
    const path = await limitedTo(limit);
    expectNear(await tally(3 * limit, (index) => callAt(routerOf(index), path)), limit);
  });

  test('a router that restarts learns what the others have counted', async () => {
    const path = await limitedTo(300);
    await tally(300, () => callAt(0, path));
    await routers[2].stop();
    await routers[2].start();
    await connected(1);
    let calls = 0;
    await eventually(async () => ++calls > 0 && (await callAt(2, path)).status === 429);
    expect(calls).toBeLessThan(60);
  });

  test('a changed key reaches every router, and known keys outlast the controller', async () => {
    const auth = await createKeys(platform, { shop: 'old' });
    const path = await guarded({ auth });
    await platform.api('PATCH', `/v1/secrets/${auth.apiKeys.secret}`, { data: { shop: 'new' } });
    const statuses = (key: string) => tally(3, (index) => callAt(index, path, withKey(key)));
    await eventually(async () => expect(await statuses('old')).toEqual({ 401: 3 }));

    await platform.installation.controller.stop('SIGKILL');
    expect([await statuses('new'), await statuses('old')]).toEqual([{ 200: 3 }, { 401: 3 }]);
    await platform.installation.controller.start();
  });

  test('a router that cannot get the keys refuses, says why, and recovers', async () => {
    const path = await guarded({ auth: await createKeys(platform, { shop: 'key' }) });
    let broken = true;
    const proxy = createServer((request, response) => {
      const { url, method, headers } = request;
      if (broken && url === '/internal/api-keys') return void response.writeHead(502).end();
      const onward = httpRequest(platform.target.controllerUrl + url, { method, headers }, (answer) =>
        answer.pipe(response.writeHead(answer.statusCode ?? 502, answer.headers)),
      );
      request.pipe(onward.on('error', () => response.destroy()));
      response.on('close', () => onward.destroy());
    });
    await once(proxy.listen(0, '127.0.0.1'), 'listening');
    const controller = `http://127.0.0.1:${(proxy.address() as AddressInfo).port}`;
    const router = await platform.installation.addReplica('router', { 'controller-url': controller });
    try {
      expectProblem(await send(router.urls.router + path, withKey('key')), 503, 'unavailable');
      await eventually(() => /are not known, so their routes refuse calls.*502/.test(router.output));
      broken = false;
      await eventually(async () => (await send(router.urls.router + path, withKey('key'))).status === 200);
    } finally {
      await router.stop();
      proxy.close().closeAllConnections();
    }
  });

  test('each router keeps to its share while the pool manager is away', async () => {
    const path = await limitedTo(30);
    const { child } = platform.installation.poolmgr;
    child.kill('SIGSTOP');
    try {
      expectNear(await tally(90, (index) => callAt(index % 3, path)), 30);
    } finally {
      child.kill('SIGCONT');
    }
  });
});
