import { expect, test } from '@jest/globals';
import { saying } from '../support/calls.js';
import { describeWith } from '../support/needs.js';
import { expectProblem, send, usePrivatePlatform } from '../support/platform.js';
import { eventually } from '../support/wait.mjs';

describeWith('etcd', 'a router whose peers are away', () => {
  const platform = usePrivatePlatform({ split: true });

  /** The wait for an instance is 60 s, so an answer within this time has not simply run out of it. */
  const promptly = (path: string) => platform.call(path, { signal: AbortSignal.timeout(20_000) });
  const expectReady = async () => expect((await send(`${platform.target.routerAdminUrl}/readyz`)).status).toBe(200);

  test('with the controller and the pool manager frozen, warm calls go on and cold ones get a 503', async () => {
    const { controller, poolmgr } = platform.installation;
    const [warm, cold] = await Promise.all(['warm', 'cold'].map((text) => platform.deploy(saying(text))));
    expect((await platform.call(warm.path)).text).toBe('warm');
    for (const role of [controller, poolmgr]) role.freeze();
    try {
      const refused = await promptly(cold.path);
      expectProblem(refused, 503, 'no_capacity');
      expect(refused.text).not.toContain('127.0.0.1');
      expect((await promptly(warm.path)).text).toBe('warm');
      await expectReady();
    } finally {
      for (const role of [controller, poolmgr]) role.thaw();
    }
    await eventually(async () => expect((await platform.call(cold.path)).text).toBe('cold'));
  });

  test('with the pool manager killed, calls get a 503, and are served again once it is back', async () => {
    const { poolmgr } = platform.installation;
    const { path } = await platform.deploy(saying('hello'));
    expect((await platform.call(path)).text).toBe('hello');
    await poolmgr.stop('SIGKILL');
    await eventually(async () => expectProblem(await promptly(path), 503, 'no_capacity'));
    await expectReady();
    await poolmgr.start();
    expect((await platform.call(path)).text).toBe('hello');
  });
});
