import { afterAll, afterEach, expect, test } from '@jest/globals';
import { writeFileSync } from 'node:fs';
import path from 'node:path';
import { Bundle } from '../support/bundle.mjs';
import { send } from '../support/platform.js';
import { makeTempFolder, removeFolder } from '../support/processes.mjs';
import { eventually } from '../support/wait.mjs';

const folder = makeTempFolder();
const bundles: any[] = [];
afterEach(() => Promise.all(bundles.splice(0).map((each) => each.stop('SIGKILL'))));
afterAll(() => removeFolder(folder));

function bundle(roles: string[], flags: object = {}) {
  const ports = { 'controller-port': 0, 'router-port': 0, 'poolmgr-port': 0, 'router-admin-port': 0 };
  bundles.push(new Bundle(roles, { ...ports, 'data-dir': folder, ...flags }));
  return bundles.at(-1);
}

async function expectRefusal(refused: any, message: RegExp) {
  expect(await refused.spawn().exited).toBe(1);
  await eventually(() => expect(refused.output).toMatch(message), { timeoutMs: 5000 });
  expect(refused.output).toMatch(/^fission-bundle: [^\n]+\n$/);
}

test('port 0 picks free ports, and the JSON log names them', async () => {
  const running = await bundle([]).start();
  const lines = running.output
    .trim()
    .split('\n')
    .map((line: string) => JSON.parse(line));
  expect(lines.find((line: any) => line.urls).urls).toEqual(running.urls);
  expect(new Set(Object.values(running.urls)).size).toBe(4);
  expect((await send(`${running.urls.controller}/readyz`)).status).toBe(200);
  expect(await running.stop()).toBe(0);
});

test('the pretty log is not JSON', async () => {
  const running = await bundle(['controller'], { 'log-format': 'pretty' }).start();
  await eventually(() => expect(running.output).toMatch(/INFO.*Listening: controller http:\/\/127\.0\.0\.1:\d+/));
  expect(running.output).not.toContain('"level"');
});

test('a bad flag, a taken port, and a data folder that is in use or a file each give one line', async () => {
  const first = await bundle(['controller']).start();
  const file = path.join(folder, 'a-file');
  writeFileSync(file, '');
  await expectRefusal(bundle([], { colour: 'red' }), /unknown flag --colour/);
  await expectRefusal(bundle([], { 'router-port': new URL(first.urls.controller).port }), /--router-port.*in use/);
  await expectRefusal(bundle([]), /in use/);
  await expectRefusal(bundle([], { 'data-dir': file }), /a-file/);
});

test('after SIGTERM a role is unready but still answers, until its delay is over', async () => {
  const running = await bundle(['controller'], { 'shutdown-delay': 600 }).start();
  running.child.kill('SIGTERM');
  await eventually(async () => (await send(`${running.urls.controller}/readyz`)).status === 503);
  expect((await send(`${running.urls.controller}/v1/functions`)).status).toBe(200);
});
