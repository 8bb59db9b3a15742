import { expect, jest, test } from '@jest/globals';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { WebSocket } from 'ws';
import { logLine } from '../support/instances.js';
import { describeWith } from '../support/needs.js';
import { expectProblem } from '../support/platform.js';
import { eventually } from '../support/wait.mjs';
import { type App, APP_TIMEOUT_MS, useApps } from './support.js';

jest.setTimeout(APP_TIMEOUT_MS);
const { platform, cli, project } = useApps();

/** Opens a WebSocket, and gives the first message that comes once `prompt` has run. */
async function firstMessage(url: string, prompt: (socket: WebSocket) => unknown) {
  const socket = new WebSocket(url.replace(/^http/, 'ws'));
  await once(socket, 'open');
  const [[message]] = await Promise.all([once(socket, 'message'), prompt(socket)]);
  socket.close();
  return String(message);
}

/** Deploys the app with one change, which must fail, and gives what the CLI wrote. */
async function deployBroken(app: App, file: string, right: string, wrong: string) {
  const original = readFileSync(path.join(app.folder, file), 'utf8');
  writeFileSync(path.join(app.folder, file), original.replace(right, wrong));
  const { code, stderr } = await app.tryDeploy();
  writeFileSync(path.join(app.folder, file), original);
  expect(code).not.toBe(0);
  return stderr;
}

describeWith('python', 'Python apps', () => {
  test('the FastAPI example serves, and a failed start-up leaves it serving', async () => {
    const app = project('fastapi');
    await app.deploy();
    await app.checkWarmAndCold(async () => {
      expect((await app.call('/items/tea')).json).toMatchObject({ cents: 415, count: 40 });
      expect((await app.call('/orders', { json: { sku: 'tea', count: 0 } })).status).toBe(422);
      const change = await firstMessage(`${app.url}/changes`, async () => {
        expect((await app.call('/orders', { json: { sku: 'mug', count: 2 } })).json).toEqual({ cents: 2400, left: 4 });
      });
      expect(JSON.parse(change)).toMatchObject({ sku: 'mug', count: 4 });
      expect((await app.call('/report.csv')).text).toBe('sku,count\ntea,40\nmug,4\n');
      expect((await app.call('/docs')).text).toContain(`/${app.name}/openapi.json`);
    });
    expect(await logLine(platform, app.name, /^Reorder mug/)).toHaveProperty('requestId');
    await logLine(platform, app.name, /^The stockroom is closed/);

    const output = await deployBroken(app, 'app/main.py', 'cents=415', 'cents=-1');
    expect(output).toMatch(/app\/main\.py:\d+: ValidationError/);
    expect((await app.call('/items/tea')).status).toBe(200);
  });

  test('a Starlette factory in src keeps its own packages, and an instance with a stuck thread is replaced', async () => {
    const app = project('starlette');
    await app.deploy('--timeout', '5');
    await app.checkWarmAndCold(async () => {
      const versions = ['0.23.2', '11.0.3', '0.14.0'];
      expect((await app.call('/about')).json).toEqual({ versions, url: `/${app.name}/about` });
      expect(await firstMessage(`${app.url}/shout`, (socket) => socket.send('hello'))).toBe('HELLO');
    });
    expectProblem(await app.call('/fail'), 500, 'function_error');
    expect((await cli.run(`fn test ${app.name} --subpath /fail`)).stderr).toMatch(/src\/board\/app\.py.*KeyError/s);

    const ids = async () => (await platform.instances(app.name)).map(({ id }) => id);
    const [stuck] = await ids();
    expect((await app.call('/spin')).status).toBe(504);
    await eventually(async () => expect(await ids()).not.toContain(stuck));
    expect((await app.call('/about')).status).toBe(200);
  });

  test('a Django project serves as ASGI, is not deployed with a broken view, and runs on Gunicorn', async () => {
    const app = project('django');
    await app.deploy();
    await app.checkWarmAndCold(async () => {
      const next = `/${app.name}/orders/3/`;
      expect((await app.call('/orders/2/')).json).toEqual({ cents: 830, next, server: 'ASGIRequest' });
      expect((await app.call('/orders/3')).headers.location).toBe(next);
      expect((await app.call('/receipt/')).text).toBe('tea\nmug\n');
    });
    expect(await logLine(platform, app.name, /^priced 2/)).toHaveProperty('requestId');
    expect(await deployBroken(app, 'orders/views.py', 'django.db', 'absent')).toMatch(/orders\/views\.py:1: .*absent/);

    await app.deploy('--command', 'gunicorn shop.wsgi');
    await app.checkWarmAndCold(async () => {
      expect((await app.call('/orders/4/')).json).toMatchObject({ cents: 1660, server: 'gunicorn' });
    });
    await logLine(platform, app.name, /^priced 4/);
  });

  test("a SAM project's handler runs, through Mangum", async () => {
    const app = project('sam');
    await app.deploy();
    await app.checkWarmAndCold(async () => {
      const { status, json, headers } = await app.call('/orders?shop=caf%C3%A9', { json: { sku: 'tea' } });
      expect([status, json]).toEqual([201, { order: { sku: 'tea' }, shop: 'café', function: app.name }]);
      expect(headers['set-cookie']).toMatch(/^basket=empty/);
    });
  });
});
