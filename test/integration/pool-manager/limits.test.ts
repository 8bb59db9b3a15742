import { afterEach, expect, test } from '@jest/globals';
import { logLine, untilInstances, WITNESS } from '../../support/instances.js';
import { failures, steadyLoad, times } from '../../support/load.js';
import { expectProblem, send, usePrivatePlatform } from '../../support/platform.js';
import { eventually } from '../../support/wait.mjs';

const CAP = 4;
const platform = usePrivatePlatform({ flags: { 'max-processes': CAP, 'load-timeout': 3 } });
afterEach(() => platform.cleanUp());

test('three times as many functions as there is room for all answer their first calls, within the cap', async () => {
  const functions = await times(3 * CAP, () => platform.deploy(WITNESS));
  const scrapes = steadyLoad(() => send(`${platform.target.poolmgrUrl}/metrics`), 1, 50);
  const replies = await Promise.all(functions.map(({ path }) => platform.call(`${path}?ms=100`)));
  const counts = (await scrapes.stop()).map(({ text }) =>
    [...text.matchAll(/^fission_poolmgr_instances\{.* (\d+)$/gm)].reduce((sum, [, count]) => sum + Number(count), 0),
  );
  expect(failures(replies)).toEqual([]);
  expect(Math.max(...counts)).toBe(CAP);
});

test('an overloaded function that fills the machine does not starve another, and loses no call itself', async () => {
  const [hog, other] = [await platform.deploy(WITNESS, { requestsPerInstance: 1 }), await platform.deploy(WITNESS)];
  const load = steadyLoad(() => platform.call(`${hog.path}?ms=200`), 3 * CAP);
  try {
    await untilInstances(platform, hog.name, CAP);
    expect((await platform.call(other.path)).status).toBe(200);
  } finally {
    expect(failures(await load.stop())).toEqual([]);
  }
});

test('code that hangs while loading holds one instance, fails, and leaves the rest alone', async () => {
  const [hung, other] = [
    await platform.deploy('for (;;);', { requestsPerInstance: 1 }),
    await platform.deploy(WITNESS),
  ];
  const calls = times(10, () => platform.call(hung.path));
  await eventually(async () => (await platform.instances(hung.name)).length > 0);
  expect((await platform.call(other.path)).status).toBe(200);
  for (const reply of await calls) expectProblem(reply, 502, 'function_load_failed');
  await logLine(platform, hung.name, /did not finish loading within 3 s/);
  await untilInstances(platform, hung.name, 0);
  const { text } = await send(`${platform.target.poolmgrUrl}/metrics`);
  expect(text).toContain(
    `fission_poolmgr_load_failures_total{function_namespace="default",function="${hung.name}"} 1\n`,
  );
});

test('a server that ignores $PORT fails within the time for a load, with what it wrote', async () => {
  const { name, path } = await platform.deploy('echo "listening on 3000"; sleep 60', { command: ['sh', 'function'] });
  expectProblem(await platform.call(path), 502, 'function_load_failed');
  await logLine(platform, name, /accepted no connection on \$PORT \(\d+\) within \d s.*--load-timeout/);
  await logLine(platform, name, /^listening on 3000$/);
});

test('two routers together keep to requestsPerInstance and maxInstances', async () => {
  const { urls } = await platform.installation.addReplica('router');
  const { path } = await platform.deploy(WITNESS, { requestsPerInstance: 2, maxInstances: 2 });
  await eventually(async () => (await send(urls.router + path)).status === 200);
  const loads = [platform.target.routerUrl, urls.router].map((url) => steadyLoad(() => send(`${url}${path}?ms=50`), 6));
  const answeredBy = () => new Set(loads.flatMap(({ replies }) => replies.map(({ json }) => json?.instance)));
  await eventually(() => answeredBy().size >= 2 && loads.every(({ replies }) => replies.length >= 30));
  const replies = (await Promise.all(loads.map((load) => load.stop()))).flat();
  expect(failures(replies)).toEqual([]);
  expect(answeredBy().size).toBe(2);
  expect(Math.max(...replies.map(({ json }) => json.most))).toBe(2);
});
