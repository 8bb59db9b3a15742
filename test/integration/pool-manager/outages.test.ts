import { expect, test } from '@jest/globals';
import { untilInstances, WITNESS } from '../../support/instances.js';
import { failures, steadyLoad } from '../../support/load.js';
import { canRun } from '../../support/need-table.mjs';
import { describeWith } from '../../support/needs.js';
import { send, usePrivatePlatform } from '../../support/platform.js';
import { isRunning } from '../../support/processes.mjs';
import { eventually } from '../../support/wait.mjs';

/** Well below the 60 s that a call would otherwise wait, and loose enough for a loaded machine. */
const PROMPT_MS = 20_000;

const WAYS = {
  dead: { begin: (daemon) => daemon.stop('SIGKILL'), end: (daemon) => daemon.start() },
  frozen: { begin: (daemon) => daemon.freeze(), end: (daemon) => daemon.thaw() },
};

describeWith('etcd', 'outages', () => {
  const platform = usePrivatePlatform({ split: true });
  const answers = (path: string) => eventually(async () => (await platform.call(path)).status === 200);
  const deploy = (fields = {}) => eventually(() => platform.deploy(WITNESS, fields));

  async function expectRefused(path: string) {
    const startedAt = Date.now();
    const { status, headers } = await platform.call(path);
    expect([status, Date.now() - startedAt < PROMPT_MS]).toEqual([503, true]);
    expect(headers['x-fission-error']).toBeDefined();
  }

  const outages = [
    ['etcd', 'dead'],
    ['etcd', 'frozen'],
    ['controller', 'dead'],
    ['controller', 'frozen'],
    ['poolmgr', 'frozen'],
  ].filter(([, way]) => way === 'dead' || canRun('an outage by freezing', 'posix'));

  test.each(outages)('with %s %s, warm calls go on, cold ones get 503, and all recovers', async (part, way) => {
    const [warm, cold] = [await deploy({ idleSeconds: 2 }), await deploy()];
    await answers(warm.path);
    const load = steadyLoad(() => platform.call(warm.path), 1, 50);
    await WAYS[way].begin(platform.installation[part]);
    try {
      await expectRefused(cold.path);
    } finally {
      await WAYS[way].end(platform.installation[part]);
      await answers(cold.path).finally(() => load.stop());
    }
    expect(failures(load.replies)).toEqual([]);
    expect(new Set(load.replies.map(({ json }) => json.instance)).size).toBe(1);
    // The series may begin only with the router's next report.
    await eventually(async () => {
      const { text } = await send(`${platform.target.poolmgrUrl}/metrics`);
      expect(text).toContain(
        `fission_poolmgr_load_failures_total{function_namespace="default",function="${cold.name}"} 0`,
      );
    });
  });

  test('local instances end with a killed pool manager, and come back with it', async () => {
    const { name, path } = await deploy({ minInstances: 1 });
    const [{ pid }] = await untilInstances(platform, name, 1);
    await platform.installation.poolmgr.stop('SIGKILL');
    await eventually(() => !isRunning(pid));
    await expectRefused(path);
    await platform.installation.poolmgr.start();
    await untilInstances(platform, name, 1);
    await answers(path);
  });

  test('a pool manager that is asked to stop lets calls finish', async () => {
    const { name, path } = await deploy();
    const call = platform.call(`${path}?ms=2000`);
    await untilInstances(platform, name, 1);
    expect(await platform.installation.poolmgr.stop()).toBe(0);
    expect((await call).status).toBe(200);
    await platform.installation.poolmgr.start();
  });

  test('a killed router does not keep instances from being reaped, and finds the others again', async () => {
    const [idle, kept] = [await deploy({ idleSeconds: 1 }), await deploy()];
    await answers(kept.path);
    const { instance } = (await platform.call(kept.path)).json;
    const cutOff = platform.call(`${idle.path}?ms=1000`).catch(() => {});
    await untilInstances(platform, idle.name, 1);
    await Promise.all([platform.installation.router.stop('SIGKILL'), cutOff]);
    await untilInstances(platform, idle.name, 0);
    await platform.installation.router.start();
    expect((await platform.call(kept.path)).json.instance).toBe(instance);
  });
});
