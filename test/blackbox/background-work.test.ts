import { expect, test } from '@jest/globals';
import { logLine, logOf, untilInstances, useSharedPlatformConcurrently } from '../support/instances.js';
import { describeWith } from '../support/needs.js';
import { uniqueName } from '../support/platform.js';
import { eventually } from '../support/wait.mjs';

const platform = useSharedPlatformConcurrently();

const messages = async (name) => (await logOf(platform, name)).map(({ message }) => message);

/** Calls a function once, replaces its version, and gives its log once the instance that served has ended. */
async function callAndReplace(code: string, fields = {}) {
  const { name, path } = await platform.deploy(code, fields);
  expect((await platform.call(path)).status).toBeLessThan(300);
  await platform.write('PATCH', `/v1/functions/${name}`, { env: { A: '1' } });
  await untilInstances(platform, name, 0);
  return messages(name);
}

const HOOK = 'export const onShutdown = () => console.log("hook");';
// Its timer does not keep the event loop alive, so only waitUntil can hold the instance.
const work = (ms) => `new Promise((done) => setTimeout(done, ${ms}).unref()).then(() => console.log("done"))`;

test.concurrent.each([
  ['fission', `export default ({ waitUntil }) => waitUntil(${work(14_000)});`],
  [
    'fetch',
    `export default { fetch: (request, env, context) => (context.waitUntil(${work(14_000)}), new Response()) };`,
  ],
  ['http', `export default (req, res) => { req.waitUntil(${work(4000)}); res.end(); };`],
  ['lambda', `export default async (event, context) => context.waitUntil(${work(4000)});`],
])('work in waitUntil outlasts an update, and then the hook runs: %s', async (signature, code) => {
  expect(await callAndReplace(code + HOOK, { signature })).toEqual(['done', 'hook']);
});

test.concurrent('work in waitUntil has timeoutSeconds, and the log says that it was cut', async () => {
  const code = `export default ({ waitUntil }) => waitUntil(${work(600_000)}); ${HOOK}`;
  expect(await callAndReplace(code, { timeoutSeconds: 3 })).toEqual([
    expect.stringMatching(/waitUntil.*timeoutSeconds \(3 s\)/),
    'hook',
  ]);
});

test.concurrent('work in waitUntil takes a place, and a call that finds none gets another instance', async () => {
  const code = `const id = Math.random(); export default ({ waitUntil }) => (waitUntil(${work(600_000)}), { id });`;
  // The work must outlast the longest wait for another instance, or the second call may get its place.
  const { path } = await platform.deploy(code, { requestsPerInstance: 1, timeoutSeconds: 65 });
  const [first, second] = [await platform.call(path), await platform.call(path)];
  expect(second.status).toBe(200);
  expect(second.json.id).not.toBe(first.json.id);
});

test.concurrent('a plain timer outlasts an update', async () => {
  const code = `export default () => (setTimeout(() => console.log("done"), 6000), { status: 202 }); ${HOOK}`;
  expect(await callAndReplace(code)).toEqual(['done', 'hook']);
});

test.concurrent('what never ends is cut timeoutSeconds after the last call, with a log line and the hook', async () => {
  const code = `setInterval(() => {}, 1000); export default () => "ok"; ${HOOK}`;
  expect(await callAndReplace(code, { timeoutSeconds: 3 })).toEqual([
    expect.stringMatching(/still has timers.*timeoutSeconds \(3 s\)/),
    'hook',
  ]);
});

test.concurrent("a timer's run that has timed out is ended before the next one starts", async () => {
  const code = `module.exports = async ({ request }) => {
    for (let step = 0; step < 600; step++) {
      console.log(request.get('x-request-id'), Date.now());
      await new Promise((resolve) => setTimeout(resolve, 100));
    }
  };`;
  const { name } = await platform.createFunction(code, { timeoutSeconds: 2 });
  const timer = { metadata: { name: uniqueName('timer') }, cron: '* * * * * *', function: { name } };
  await platform.write('POST', '/v1/triggers/time', timer);
  const steps = await eventually(async () => {
    const all = (await logOf(platform, name)).filter(({ stream }) => stream === 'stdout');
    const pairs = all.map(({ message }) => message.split(' '));
    return pairs.filter(([run]) => run !== pairs[0][0]).length > 10 && pairs;
  });
  await platform.write('DELETE', `/v1/triggers/time/${timer.metadata.name}`);
  const runs = steps.sort((a, b) => a[1] - b[1]).map(([run]) => run);
  const turns = runs.filter((run, index) => run !== runs[index - 1]);
  expect(turns).toEqual([...new Set(runs)]);
});

describeWith('python', 'in Python', () => {
  const python = { environment: { name: 'python' } };
  const threaded = (seconds) => `import threading, time
def work():
    time.sleep(${seconds})
    print("done")
def main():
    threading.Thread(target=work).start()
    return "", 202
def on_shutdown():
    print("hook")
`;

  test.concurrent('a thread outlasts an update', async () => {
    expect(await callAndReplace(threaded(6), python)).toEqual(['done', 'hook']);
  });

  test.concurrent('a child process outlasts an update', async () => {
    const code = 'import subprocess\ndef main():\n    subprocess.Popen("sleep 5; echo done", shell=True)\n';
    expect(await callAndReplace(code, python)).toEqual(['done']);
  });

  test.concurrent('a thread that goes on past timeoutSeconds is cut, with a log line and the hook', async () => {
    expect(await callAndReplace(threaded(600), { ...python, timeoutSeconds: 3 })).toEqual([
      expect.stringMatching(/still has threads.*timeoutSeconds \(3 s\)/),
      'hook',
    ]);
  });

  test.concurrent('a forked child ends on SIGTERM, so a multiprocessing pool never hangs', async () => {
    const code = `import multiprocessing, time
def square(n):
    return n * n
def main():
    child = multiprocessing.Process(target=time.sleep, args=[20])
    child.start()
    child.terminate()
    child.join()
    with multiprocessing.Pool(2) as pool:
        return {"exit": child.exitcode, "squares": pool.map(square, [1, 2, 3])}
`;
    const { path } = await platform.deploy(code, { ...python, timeoutSeconds: 15 });
    for (let call = 0; call < 20; call++) {
      expect((await platform.call(path)).json).toEqual({ exit: -15, squares: [1, 4, 9] });
    }
  });
});

describeWith('sh', 'in a shell script', () => {
  test.concurrent('a background job outlasts an update', async () => {
    const { name, path } = await platform.deploy('sleep 5 >/dev/null 2>&1 &', { environment: { name: 'shell' } });
    const started = Date.now();
    expect((await platform.call(path)).status).toBe(200);
    await platform.write('PATCH', `/v1/functions/${name}`, { env: { A: '1' } });
    await untilInstances(platform, name, 0);
    expect(Date.now() - started).toBeGreaterThanOrEqual(5000);
    expect(await messages(name)).toEqual([]);
  });

  test.concurrent('a job that goes on past timeoutSeconds is cut, with a log line', async () => {
    const fields = { environment: { name: 'shell' }, timeoutSeconds: 3, idleSeconds: 1 };
    const { name, path } = await platform.deploy('sleep 600 >/dev/null 2>&1 &', fields);
    expect((await platform.call(path)).status).toBe(200);
    expect(await logLine(platform, name, /other work open/)).toMatchObject({ stream: 'platform' });
  });
});
