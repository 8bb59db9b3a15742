import { afterAll, beforeAll, expect, jest, test } from '@jest/globals';
import { appendFileSync } from 'node:fs';
import path from 'node:path';
import { startPackageMirror } from '../../scripts/lib/package-mirror.mjs';
import { APP_TIMEOUT_MS, useApps } from '../apps/support.js';
import { TestCluster } from './support/cluster.mjs';
import { exampleApps } from './support/example-apps.mjs';
import { createEnvironment } from './support/suite.js';

jest.setTimeout(APP_TIMEOUT_MS);
const cluster = TestCluster.fromEnv();
const { platform, project } = useApps();

let parameters: object;
let stopMirror: () => void;
const downloads: string[] = [];
beforeAll(async () => {
  // The pods of another cluster reach the registries themselves.
  if (!cluster.local) return;
  const defer = (stop) => (stopMirror = stop);
  parameters = await startPackageMirror(defer, exampleApps(), cluster.nodeAddress, (url) => downloads.push(url));
});
afterAll(() => stopMirror?.());

/** Deploys an example, and then a change to one of its files, which must download nothing. */
async function checkExample(name: string, runtime: string, file: string, check: (app) => Promise<unknown>) {
  const environment = await createEnvironment(platform, { runtime, builder: { parameters } });
  const app = project(name);
  await app.deploy('--env', environment.name);
  await app.checkWarmAndCold(() => check(app));
  expect(downloads.splice(0).length > 0).toBe(Boolean(cluster.local));

  appendFileSync(path.join(app.folder, file), '\n');
  await app.deploy();
  await check(app);
  expect(downloads).toEqual([]);
  return app;
}

test('the Express example serves', async () => {
  await checkExample('express', 'node', 'app.js', async (app) => {
    expect((await app.call('/products/tea')).json).toMatchObject({ cents: 450 });
  });
});

test('the FastAPI example serves, also through a command', async () => {
  const check = async (app) => expect((await app.call('/')).json[0]).toHaveProperty('sku');
  const app = await checkExample('fastapi', 'python', 'app/main.py', check);
  await app.deploy('--command', 'python -m uvicorn app.main:app --port $PORT');
  await check(app);
});

test('the Go example serves', async () => {
  await checkExample('go', 'go', 'cmd/server/main.go', async (app) => {
    const made = await app.call('/', { json: { url: 'https://example.com/a' } });
    expect((await app.call(`/${made.json.code}`)).headers.location).toBe('https://example.com/a');
  });
});
