import { expect, test } from '@jest/globals';
import { readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { APP_TIMEOUT_MS, useApps } from './support.js';

const { project } = useApps();

const posting = (body: unknown) => ({
  method: 'POST',
  headers: { 'content-type': 'application/json' },
  body: JSON.stringify(body),
});

function edit(folder: string, file: string, before: string, after: string) {
  writeFileSync(path.join(folder, file), readFileSync(path.join(folder, file), 'utf8').replace(before, after));
}

test(
  'the Nest example injects, is changed without an install, and serves on after a failed build',
  async () => {
    const app = project('nest');
    await app.deploy();
    expect((await app.call('/')).text).toBe('Hello from Nest!');

    edit(app.folder, 'src/app.service.ts', 'Hello', 'Greetings');
    expect(await app.deploy()).toContain('Reusing the packages');
    edit(app.folder, 'src/app.service.ts', 'greeting(): string', 'greeting(): number');
    expect(await app.tryDeploy()).toMatchObject({ code: 6, stderr: expect.stringMatching(/TS2322.*--build-command/s) });

    await app.checkWarmAndCold(async () => {
      expect((await app.call('/')).text).toBe('Greetings from Nest!');
      const quote = await app.call('/quotes', posting({ product: 'tea', quantity: 10 }));
      expect([quote.status, quote.json.totalCents]).toEqual([201, 4050]);
      expect((await app.call('/quotes', posting({ product: 'ink', quantity: 1 }))).status).toBe(404);
    });
  },
  APP_TIMEOUT_MS,
);

test(
  'the Express example serves its routes and its files',
  async () => {
    const app = project('express');
    await app.deploy();
    await app.checkWarmAndCold(async () => {
      expect((await app.call('/products?maxCents=500')).json).toEqual([{ id: 'tea', name: 'Green tea', cents: 450 }]);
      expect((await app.call('/products/ink')).status).toBe(404);
      expect((await app.call('/')).text).toContain('<h1>Catalog</h1>');
    });
  },
  APP_TIMEOUT_MS,
);

test(
  "pnpm's lock file decides the version, and a missing package gets its hint",
  async () => {
    const app = project('pnpm-locked');
    expect(await app.deploy()).toContain('Installing the production packages with pnpm');
    await app.checkWarmAndCold(async () =>
      expect((await app.call('/')).json).toEqual({ version: '2.0.0', packages: ['ms'] }),
    );

    edit(app.folder, 'index.js', 'module.exports', 'require("is-number"); module.exports');
    expect((await app.tryDeploy()).stderr).toContain('"is-number" is under devDependencies');
  },
  APP_TIMEOUT_MS,
);

test(
  "a Plug'n'Play project gets a node_modules, from the Yarn that it names",
  async () => {
    const app = project('yarn-pnp');
    expect(await app.deploy()).toContain('Installing the production packages with yarn 4.9.2');
    await app.checkWarmAndCold(async () =>
      expect((await app.call('/')).json).toEqual({ version: '2.0.0', packages: ['ms'] }),
    );
  },
  APP_TIMEOUT_MS,
);

test(
  'a Next.js app is built, and run by its start script',
  async () => {
    const app = project('next');
    await app.deploy();
    await app.checkWarmAndCold(async () => {
      expect((await app.call('/')).text).toContain('<h1>Storefront</h1>');
      expect((await app.call('/api/sum', posting([1, 2, 3]))).json).toEqual({ sum: 6 });
    });
  },
  APP_TIMEOUT_MS,
);
