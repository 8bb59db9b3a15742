import { beforeAll, expect, test } from '@jest/globals';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { openWatch } from '../../support/api.js';
import { saying } from '../../support/calls.js';
import { describeWith } from '../../support/needs.js';
import { expectProblem, Platform, send, usePrivatePlatform } from '../../support/platform.js';
import { eventually } from '../../support/wait.mjs';
import { makeToken, openStream } from './holders.js';

describeWith('etcd', "two controllers on etcd, and a router that has only the roles' token", () => {
  const root = usePrivatePlatform({ split: true, flags: { token: 'root-token', 'role-token': 'role-token' } });
  let [secondUrl, routerUrl] = ['', ''];
  const atSecond = (token: string) => new Platform({ ...root.target, controllerUrl: secondUrl, token });
  const scrape = (token: string) => send(`${routerUrl}/metrics`, { headers: { authorization: `Bearer ${token}` } });

  beforeAll(async () => {
    secondUrl = (await root.installation.addReplica('controller')).urls.controller;
    routerUrl = (await root.installation.addReplica('router', { token: undefined })).urls.routerAdmin;
  });

  test('a token made at one works at once at the other, and is refused there as soon as it is revoked', async () => {
    for (let round = 0; round < 10; round++) {
      const { token, path } = await makeToken(root, 'viewer', ['default']);
      expect((await atSecond(token).api('GET', '/v1/functions')).status).toBe(200);
      await root.api('DELETE', path);
      expectProblem(await atSecond(token).api('GET', '/v1/functions'), 401, 'unauthorized');
    }
  });

  test('revoking at one ends a watch, a log and a build log at the other, and a log at the pool manager', async () => {
    const { name } = await root.createFunction(saying('hello'));
    const slow = await root.createFunction(saying('hello'), { buildCommand: 'sleep 600' });
    const { token, path, holder } = await makeToken(root, 'admin', ['*']);
    const streams = [
      await openWatch(atSecond(token), ''),
      await openStream(atSecond(token), `/v1/functions/${name}/logs?follow=true`),
      await openStream(atSecond(token), `/v1/functions/${slow.name}/build-logs?follow=true`),
      await openStream(holder, `/v1/functions/${name}/logs?follow=true`, root.target.poolmgrUrl),
    ];
    // They outlast a check while the token is good.
    await sleep(1500);
    expect(streams.map(({ ended }) => ended)).toEqual([false, false, false, false]);
    await root.api('DELETE', path);
    await eventually(() => streams.every(({ ended }) => ended));
    await root.cleanUp();
  });

  test("the router asks a controller about the admin's token and about stored ones", async () => {
    const [all, one] = [await makeToken(root, 'viewer', ['*']), await makeToken(root, 'admin', ['default'])];
    const replies = await Promise.all(['root-token', all.token, one.token, 'wrong'].map(scrape));
    expect(replies.map(({ status }) => status)).toEqual([200, 200, 403, 401]);
    await root.api('DELETE', all.path);
    await eventually(async () => (await scrape(all.token)).status === 401);
  });

  test('while the store is silent, stored tokens and their streams stop, and --token and the roles go on', async () => {
    const { token } = await makeToken(root, 'viewer', ['*']);
    const watch = await openWatch(atSecond(token), '');
    const { pid } = root.installation.etcd;
    process.kill(pid, 'SIGSTOP');
    try {
      expectProblem(await atSecond(token).api('GET', '/v1/whoami'), 503, 'store_unavailable');
      await eventually(() => watch.ended);
      for (const other of ['root-token', 'role-token']) {
        expect([(await atSecond(other).api('GET', '/v1/whoami')).status, (await scrape(other)).status]).toEqual([
          200, 200,
        ]);
      }
    } finally {
      process.kill(pid, 'SIGCONT');
    }
    await eventually(async () => (await atSecond(token).api('GET', '/v1/whoami')).status === 200);
  });

  test("with a previous token, a role sends both, and takes either as the roles' but not as an admin's", async () => {
    let sent: object | undefined;
    const router = createServer(({ headers }, response) => response.end(void (sent = headers)));
    await once(router.listen(0, '127.0.0.1'), 'listening');
    try {
      const routerAdminUrl = `http://127.0.0.1:${(router.address() as any).port}`;
      const flags = { 'previous-role-token': 'earlier', 'router-admin-url': routerAdminUrl };
      const { controller: controllerUrl } = (await root.installation.addReplica('controller', flags)).urls;
      const { name } = await root.createFunction(saying('hello'));
      const headers = { authorization: 'Bearer root-token', 'x-fission-role-token': 'chosen' };
      await send(`${controllerUrl}/v1/functions/${name}/invoke`, { headers });
      expect(sent).toMatchObject({ authorization: 'Bearer earlier', 'x-fission-role-token': 'role-token' });

      for (const [url, given] of [
        [controllerUrl, { authorization: 'Bearer earlier' }],
        [secondUrl, { authorization: 'Bearer earlier', 'x-fission-role-token': 'role-token' }],
      ] as const) {
        expect((await send(`${url}/internal/revision`, { headers: given })).status).toBe(200);
        expectProblem(await send(`${url}/v1/tokens`, { headers: given }), 403, 'forbidden');
      }
    } finally {
      router.close().closeAllConnections();
    }
  });
});
