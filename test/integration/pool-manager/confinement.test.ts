import { afterEach, expect, test } from '@jest/globals';
import { existsSync } from 'node:fs';
import { Bundle } from '../../support/bundle.mjs';
import { logLine, ownEnvironment, untilInstances } from '../../support/instances.js';
import { describeWith } from '../../support/needs.js';
import { expectProblem, usePrivatePlatform } from '../../support/platform.js';
import { isRunning } from '../../support/processes.mjs';
import { eventually } from '../../support/wait.mjs';

const platform = usePrivatePlatform();
afterEach(() => platform.installation.poolmgr.running && platform.cleanUp());

/** Leaves a temporary file, and a daemon with no parent, session, variable or open file in common with it. */
const MESSY = `const { execFileSync } = require('node:child_process');
module.exports = ({ request }) => {
  if (request.query.crash) process.exit(1);
  const file = require('node:path').join(require('node:os').tmpdir(), 'note');
  require('node:fs').writeFileSync(file, 'x');
  const script = 'cd /; setsid sleep 100 </dev/null >/dev/null 2>&1 & echo $!';
  return { file, pid: Number(execFileSync('/bin/sh', ['-c', script], { env: {} })) };
};`;

async function makeMess() {
  const deployed = await platform.deploy(MESSY);
  const { file, pid } = (await platform.call(deployed.path)).json;
  const remains = () => [existsSync(file), isRunning(pid)];
  expect(remains()).toEqual([true, true]);
  return {
    ...deployed,
    file,
    remains,
    gone: () => eventually(() => expect(remains()).toEqual([false, false]), { timeoutMs: 20_000 }),
  };
}

test('a router that other machines can reach needs a token', async () => {
  await expect(
    new Bundle([], { 'router-host': '0.0.0.0', 'controller-port': 'refused-anyway' }).start(),
  ).rejects.toThrow(/--router-host 0.0.0.0 .* needs --token/);
});

test('an environment with a PATH of its own starts its instances', async () => {
  const environment = await ownEnvironment(platform, { env: { PATH: '/opt/tools/bin' } });
  const { path } = await platform.deploy('module.exports = () => process.env.PATH;', { environment });
  expect((await platform.call(path)).text).toBe('/opt/tools/bin');
});

describeWith('linux', 'on Linux', () => {
  test.each([
    ['itself', 'hoard.push(Buffer.alloc(200e6, 1))'],
    [
      'in a child',
      `require('child_process').spawn(process.execPath, ['-e', 'b = Buffer.alloc(200e6, 1); setTimeout(() => {}, 1e5)'])`,
    ],
  ])("an instance that passes its environment's memory limit %s is killed, and the log says why", async (_, hoard) => {
    const environment = await ownEnvironment(platform, { resources: { limits: { memory: '128Mi' } } });
    const code = `const hoard = []; module.exports = ({ request }) => request.query.hoard ? new Promise(() => ${hoard}) : 'lean';`;
    const { name, path } = await platform.deploy(code, { environment, timeoutSeconds: 15 });
    expect((await platform.call(path)).text).toBe('lean');
    expectProblem(await platform.call(`${path}?hoard=1`), 502, 'function_crashed');
    await logLine(platform, name, /ran out of memory.*128Mi/);
    expect((await platform.call(path)).text).toBe('lean');
  });

  test("an instance's temporary files and daemons go when it is replaced or crashes, and no other's", async () => {
    const [replaced, crashed] = [await makeMess(), await makeMess()];
    expect(replaced.file).not.toBe(crashed.file);
    await platform.write('PATCH', `/v1/functions/${replaced.name}`, { env: { A: '1' } });
    await untilInstances(platform, replaced.name, 0);
    await replaced.gone();
    expect(crashed.remains()).toEqual([true, true]);
    await platform.call(`${crashed.path}?crash=1`);
    await crashed.gone();
  });

  test('they go when the platform is killed', async () => {
    const mess = await makeMess();
    await platform.installation.poolmgr.stop('SIGKILL');
    await mess.gone();
  });
});
