import { expect, test } from '@jest/globals';
import { readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { expectText } from '../support/cli.js';
import { uniqueName } from '../support/platform.js';
import { eventually } from '../support/wait.mjs';
import { APP_TIMEOUT_MS, useApps } from './support.js';

const { platform, cli, project } = useApps();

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

test(
  'a member of a monorepo is the same function from its folder, the root, fission.yaml and dev',
  async () => {
    const name = uniqueName('member');
    platform.adopt(`/v1/functions/${name}`);
    const { folder } = project({
      'package.json': JSON.stringify({ workspaces: ['apps/*', 'libs/*'] }),
      [`apps/${name}/package.json`]: JSON.stringify({ name: 'api', dependencies: { '@shop/shared': '*' } }),
      [`apps/${name}/index.js`]: 'module.exports = async () => require("@shop/shared").word;',
      'libs/shared/package.json': JSON.stringify({ name: '@shop/shared', version: '1.0.0', main: 'index.ts' }),
      'libs/shared/index.ts': 'export const word: string = "first";',
      'fission.yaml': `project: ${name}\nfunctions:\n  ${name}:\n    source: apps/${name}\n`,
    });
    const member = path.join(folder, 'apps', name);
    expect(await cli.fails(2, 'deploy', folder)).toContain(`Its members are apps/${name}, libs/shared.`);
    await cli.ok(`deploy --url /${name}`, member);
    await expectText(platform, `/${name}`, 'first');
    expect(await cli.ok(`deploy --workspace ./apps/${name}/`, folder)).toContain(`${name} is unchanged`);
    expect(await cli.ok('apply --dry-run -f', folder)).toContain('Nothing to change.');

    const dev = cli.start(`dev ${path.relative(cli.folder, member)}`);
    await eventually(() => expect(dev.output).toContain('Watching'));
    edit(folder, 'libs/shared/index.ts', 'first', 'second');
    await expectText(platform, `/${name}`, 'second');
  },
  APP_TIMEOUT_MS,
);
