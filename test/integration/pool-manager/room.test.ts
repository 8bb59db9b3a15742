import { afterEach, expect, test } from '@jest/globals';
import { execFileSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import path from 'node:path';
import { request } from 'undici';
import { functionBody, settled } from '../../support/api.js';
import { makeZip } from '../../support/archives.js';
import { startInstallation } from '../../support/bundle.mjs';
import { routerMetric, saying } from '../../support/calls.js';
import { logLine, logOf, untilInstances } from '../../support/instances.js';
import { times } from '../../support/load.js';
import { testWith } from '../../support/needs.js';
import { Platform, usePrivatePlatform } from '../../support/platform.js';
import { makeTempFolder, removeFolder } from '../../support/processes.mjs';
import { eventually } from '../../support/wait.mjs';
import { openWire } from '../../support/wire.js';

const CAP = 2;
const platform = usePrivatePlatform({ flags: { 'max-processes': CAP, 'instance-wait': 14 } });
const hangUps: (() => void)[] = [];
afterEach(async () => {
  for (const hangUp of hangUps.splice(0)) hangUp();
  await platform.cleanUp();
});

const STREAM = `async function* ticks() {
  for (;;) yield await new Promise((resolve) => setTimeout(resolve, 200, '.'));
}
export default () => ticks();
export const onShutdown = () => console.log('hook');`;

test("another function gets room that one function's streams hold", async () => {
  const hog = await platform.deploy(STREAM, { requestsPerInstance: 1 });
  const streams = await times(CAP, () => request(platform.target.routerUrl + hog.path));
  for (const { body } of streams) hangUps.push(() => body.on('error', () => {}).destroy());
  for (const { body } of streams) body.on('error', () => {}).resume();
  const other = await platform.deploy(saying('other'));
  expect(await platform.call(other.path)).toMatchObject({ status: 200, text: 'other' });
  await logLine(platform, hog.name, /cuts 1 unfinished call/);
  await logLine(platform, hog.name, /hook/);
});

test('calls that have yet to answer keep their room, and a deploy that waits for it stays pending', async () => {
  const slow = 'module.exports = () => new Promise((resolve) => setTimeout(resolve, 20_000, "done"));';
  const hog = await platform.deploy(slow, { requestsPerInstance: 1 });
  const calls = times(CAP, () => platform.call(hog.path));
  await untilInstances(platform, hog.name, CAP);
  const version = await platform.createFunction(saying('sound'), {}, '?verify=true');
  expect(await settled(platform, version)).toMatchObject({ status: 'ready' });
  expect((await calls).map(({ text }) => text)).toEqual(['done', 'done']);
});

test('an instance that only keeps a timer open makes room, after its hook', async () => {
  const code =
    'setInterval(() => {}, 1000); export default () => "ok"; export const onShutdown = () => console.log("hook");';
  const holders = await times(CAP, () => platform.deploy(code));
  for (const { path } of holders) expect((await platform.call(path)).status).toBe(200);
  const other = await platform.deploy(saying('other'));
  expect((await platform.call(other.path)).text).toBe('other');
  const logs = await Promise.all(holders.map(({ name }) => logOf(platform, name)));
  expect(logs.map((log) => log.map(({ message }) => message))).toContainEqual([
    expect.stringContaining('its room is needed'),
    'hook',
  ]);
});

test('queued calls with large bodies leave the queue when their callers hang up, and the others arrive whole', async () => {
  const code = `let calls = 0;
  module.exports = ({ request }) => (calls++ === 0 ? new Promise((resolve) => process.once('SIGUSR2', () => resolve('first'))) : { calls, body: request.rawBody.toString('hex') });`;
  const { name, path } = await platform.deploy(code, { requestsPerInstance: 1, maxInstances: 1 });
  const depth = (count) =>
    eventually(
      async () =>
        (await routerMetric(
          platform.target.routerAdminUrl,
          `queue_depth{function_namespace="default",function="${name}"}`,
        )) === count,
      { timeoutMs: 10_000 },
    );
  const first = platform.call(path);
  const [{ pid }] = await untilInstances(platform, name, 1);
  await depth(0);
  const body = randomBytes(300_000);
  const wires = Array.from({ length: 20 }, () => openWire(platform.target.routerUrl));
  for (const { socket } of wires) {
    socket.write(`POST ${path} HTTP/1.1\r\nHost: x\r\nContent-Length: ${body.length}\r\n\r\n`);
    socket.write(body);
  }
  await depth(20);
  const patient = platform.call(path, { body });
  await depth(21);
  for (const { socket } of wires) socket.end();
  await depth(1);
  process.kill(pid, 'SIGUSR2');
  expect((await first).text).toBe('first');
  expect((await patient).json).toEqual({ calls: 2, body: body.toString('hex') });
});

testWith('tmpfs', 'on a full disk, errors name it, and deleting a function frees room', async () => {
  const disk = makeTempFolder();
  execFileSync('mount', ['-t', 'tmpfs', '-o', 'size=24m', 'tmpfs', disk]);
  const installation = await startInstallation({ flags: { 'data-dir': path.join(disk, 'data') } });
  try {
    const full = new Platform(installation.target);
    const large = await full.deploy(makeZip({ 'index.js': saying('large'), data: randomBytes(4_000_000) }));
    // The platform frees a few pages whenever it tidies up, so the code has to need more room than those give.
    const code = `${saying('small')} // ${'x'.repeat(400_000)}`;
    const small = await full.deploy(code);
    expect(() => writeFileSync(path.join(disk, 'filler'), Buffer.alloc(24 << 20))).toThrow(/ENOSPC/);
    const refusal = { status: 503, json: { detail: expect.stringMatching(/disk.* is full/) } };
    // Pages that the store has freed are room too.
    for (let index = 0; ; index++) {
      const secret = { metadata: { name: `s${index}` }, data: { A: 'x'.repeat(500) } };
      const reply = await full.api('POST', '/v1/secrets', secret);
      if (reply.status === 201 && index < 1000) continue;
      expect(reply).toMatchObject(refusal);
      break;
    }
    const another = functionBody('another', { source: `${code}.` });
    expect(await full.api('POST', '/v1/functions', another)).toMatchObject(refusal);
    expect(await full.api('GET', `/v1/functions/${small.name}/invoke`)).toMatchObject(refusal);
    await logLine(full, small.name, /disk.* is full/);

    await full.write('DELETE', `/v1/functions/${large.name}?cascade=true`);
    await eventually(async () => expect((await full.call(small.path)).text).toBe('small'));
    await full.createFunction(saying('new'));
  } finally {
    await installation.destroy();
    execFileSync('umount', ['--lazy', disk]);
    removeFolder(disk);
  }
});
