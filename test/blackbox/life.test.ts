import { expect, test } from '@jest/globals';
import { setTimeout as sleep } from 'node:timers/promises';
import {
  logLine,
  ownEnvironment,
  poolOf,
  untilInstances,
  WITNESS,
  useSharedPlatformConcurrently,
} from '../support/instances.js';
import { failures, steadyLoad, times } from '../support/load.js';
import { expectProblem, uniqueName } from '../support/platform.js';
import { eventually } from '../support/wait.mjs';

const platform = useSharedPlatformConcurrently();

test.concurrent(
  'call, update, call: the new code answers, a running call finishes, and the old instance goes',
  async () => {
    const { name, path } = await platform.deploy(`console.log('loaded'); ${WITNESS}`);
    const slow = platform.call(`${path}?ms=1500`);
    await logLine(platform, name, /loaded/);
    const { uid } = await platform.write('PATCH', `/v1/functions/${name}`, { source: 'module.exports = () => "new";' });
    await eventually(async () => (await platform.call(path)).text === 'new', {
      timeoutMs: platform.target.split ? 10_000 : 0,
    });
    expect((await slow).json).toMatchObject({ most: 1 });
    expect(await untilInstances(platform, name, 1)).toMatchObject([{ uid }]);
  },
);

test.concurrent('50 first calls at once are all answered by one instance', async () => {
  const { name, path } = await platform.deploy(WITNESS);
  const replies = await times(50, () => platform.call(path));
  expect(failures(replies)).toEqual([]);
  expect(new Set(replies.map(({ json }) => json.instance)).size).toBe(1);
  expect(await platform.instances(name)).toHaveLength(1);
});

test.concurrent('calls that land on the idle deadline do not fail', async () => {
  // Idleness is seen at a router's report, so the deadline falls between one and two seconds after a call.
  const results = await times(3, async (index) => {
    const { name, path } = await platform.deploy(WITNESS, { idleSeconds: 1 });
    const replies = [await platform.call(path)];
    await sleep(1700 + 150 * index);
    replies.push(await platform.call(path));
    await eventually(async () => (await platform.instances(name))[0]?.state !== 'serving', { intervalMs: 20 });
    return [...replies, ...(await times(5, () => platform.call(path)))];
  });
  expect(failures(results.flat())).toEqual([]);
});

test.concurrent('a busy instance is not idle; an idle one runs its shutdown hook and goes', async () => {
  const hook = `${WITNESS} module.exports.onShutdown = () => console.log('goodbye');`;
  const { name, path } = await platform.deploy(hook, { idleSeconds: 1 });
  const slow = await platform.call(`${path}?ms=4000`);
  expect(slow.status).toBe(200);
  expect((await platform.call(path)).json.instance).toBe(slow.json.instance);
  await untilInstances(platform, name, 0);
  await logLine(platform, name, /goodbye/);
});

test.concurrent(
  'after an idle instance has exited, the next call is answered and the log says what happened',
  async () => {
    const { name, path } = await platform.deploy(WITNESS);
    const first = await platform.call(`${path}?exit=1`);
    await untilInstances(platform, name, 0);
    const next = await platform.call(path);
    expect(next.status).toBe(200);
    expect(next.json.instance).not.toBe(first.json.instance);
    expect(await logLine(platform, name, /\b3\b/)).toMatchObject({ stream: 'platform' });
  },
);

test('an endless loop times out, and its instance is replaced', async () => {
  const { name, path } = await platform.deploy(WITNESS, { timeoutSeconds: 1, maxInstances: 1 });
  const spun = await platform.call(`${path}?spin=1`);
  expectProblem(spun, 504, 'function_timeout');
  const { instance, requestId } = await logLine(platform, name, /timed out/);
  expect(requestId).toBe(spun.json.requestId);
  expect((await platform.call(path)).status).toBe(200);
  expect((await untilInstances(platform, name, 1))[0].id).not.toBe(instance);
});

test("a timeout spares the call's neighbours and a healthy instance", async () => {
  const { name, path } = await platform.deploy(WITNESS, { timeoutSeconds: 2 });
  const load = steadyLoad(() => platform.call(`${path}?ms=200`), 2);
  const late = await platform.call(`${path}?ms=60000`);
  await logLine(platform, name, /timed out/);
  const replies = [await platform.call(path), ...(await load.stop())];
  expectProblem(late, 504, 'function_timeout');
  expect(failures(replies)).toEqual([]);
  expect(new Set(replies.map(({ json }) => json.instance)).size).toBe(1);
});

test.concurrent(
  'an environment and then a secret are updated under load: instances roll, and no call fails',
  async () => {
    const environment = await ownEnvironment(platform, { env: { VALUE: 'first' } });
    const secret = uniqueName('secret');
    await platform.write('POST', '/v1/secrets', { metadata: { name: secret }, data: { OTHER: 'x' } });
    const { name, path } = await platform.deploy(WITNESS, { environment, secrets: [secret] });
    const load = steadyLoad(() => platform.call(`${path}?ms=20`));
    const until = (value: string) => eventually(() => load.replies.at(-1)?.json?.value === value);
    try {
      await until('first');
      await platform.write('PATCH', `/v1/environments/${environment.name}`, { env: { VALUE: 'second' } });
      await until('second');
      await platform.write('PUT', `/v1/secrets/${secret}`, { metadata: { name: secret }, data: { VALUE: 'third' } });
      await until('third');
      await untilInstances(platform, name, 1);
    } finally {
      expect(failures(await load.stop())).toEqual([]);
    }
  },
);

test.concurrent(
  'a syntax error, called 20 times: 502, file and line for the owner, no leak, and the pool stays full',
  async () => {
    const environment = await ownEnvironment(platform, { pool: { min: 2, max: 2 } });
    const { name, path } = await platform.deploy('// fine\nconst = 1;', { environment, filename: 'broken.js' });
    for (let call = 0; call < 20; call++) {
      const reply = await platform.call(path);
      expectProblem(reply, 502, 'function_load_failed');
      expect(reply.text).not.toContain('broken.js');
    }
    expect((await platform.api('GET', `/v1/functions/${name}/invoke`)).text).toContain('broken.js:2');
    await logLine(platform, name, /Failed to load: .*broken\.js:2/);
    await untilInstances(platform, name, 0);
    await eventually(async () => (await poolOf(platform, environment.name)).ready === 2);
    const { text } = await platform.api('GET', `/v1/functions/${name}/logs`);
    expect(text.match(/Failed to load: /g).length).toBeLessThan(6);
  },
);

test.concurrent('verify keeps broken code from traffic, and lets good code go live warm', async () => {
  const { name, path, uid: first } = await platform.deploy('module.exports = () => "one";', { filename: 'f.js' });
  const outcome = async (source: string) => {
    const { uid } = await platform.write('PATCH', `/v1/functions/${name}?verify=true`, { source });
    return eventually(async () => {
      const { json } = await platform.api('GET', `/v1/functions/${name}?uid=${uid}`);
      return json.status !== 'pending' && json;
    });
  };
  expect(await outcome('\n\nnope(')).toMatchObject({
    status: 'failed',
    error: expect.stringContaining('f.js:3'),
    liveUid: first,
  });
  expect((await platform.call(path)).text).toBe('one');
  const { status, liveUid } = await outcome('module.exports = () => "two";');
  expect(status).toBe('ready');
  expect(await platform.instances(name)).toContainEqual(expect.objectContaining({ uid: liveUid, state: 'serving' }));
});
