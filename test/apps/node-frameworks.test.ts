import { expect, test } from '@jest/globals';
import { readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { type App, APP_TIMEOUT_MS, useApps } from './support.js';

const { project } = useApps();

const rewrite = (app: App, file: string, text: string) => writeFileSync(path.join(app.folder, file), text);

test(
  "express-generator's layout is started by bin/www",
  async () => {
    const app = project('express-generator');
    await app.deploy();
    await app.checkWarmAndCold(async () => {
      expect((await app.call('/')).text).toMatch(/^bin\/www on \d+$/);
      expect((await app.call('/stylesheets/style.css')).text).toContain('margin');
      const { status, headers, json } = await app.call('/products', { json: { name: 'tea' } });
      expect([status, headers['location'], json]).toEqual([201, `/${app.name}/products/1`, { name: 'tea' }]);
    });
  },
  APP_TIMEOUT_MS,
);

test(
  "Fastify serves in fastify-cli's layout, from a factory and as an instance",
  async () => {
    const app = project('fastify-cli');
    const expectOrder = (logs: string) => async () => {
      expect((await app.call('/orders', { json: { id: 7 } })).json).toEqual({ id: 7, currency: 'EUR', logs });
    };
    await app.deploy();
    await app.checkWarmAndCold(expectOrder('info'));

    const manifest = JSON.parse(readFileSync(path.join(app.folder, 'package.json'), 'utf8'));
    rewrite(app, 'package.json', JSON.stringify({ ...manifest, main: 'server.js', scripts: {} }));
    const build = `function build(level) {
      const app = require('fastify')({ logger: { level } });
      app.register(require('./app'));
      return app;
    }`;
    rewrite(
      app,
      'server.js',
      `${build}\nif (require.main === module) build('warn').listen({ port: 3000 });\nelse module.exports = build;`,
    );
    await app.deploy();
    await app.checkWarmAndCold(expectOrder('warn'));

    rewrite(app, 'server.js', `${build}\nmodule.exports = build('error');`);
    await app.deploy();
    await app.checkWarmAndCold(expectOrder('error'));

    rewrite(
      app,
      'server.js',
      `${build}\nmodule.exports = build('error').register(async () => { throw new Error('no database'); });`,
    );
    const { code, stdout, stderr } = await app.tryDeploy();
    expect([code, stdout + stderr]).toEqual([6, expect.stringContaining('no database')]);
    await expectOrder('error')();
  },
  APP_TIMEOUT_MS,
);

test(
  'Koa serves from "exports", as an instance and from a factory',
  async () => {
    const app = project('koa');
    await app.deploy();
    await app.checkWarmAndCold(async () => {
      expect((await app.call('/stock', { body: 'tea' })).json).toEqual({ method: 'POST', sent: 'tea' });
      expect((await app.call('/other')).status).toBe(404);
    });

    const factory = `import Koa from 'koa';
      export async function createApp() {
        const app = new Koa();
        app.use((ctx) => void (ctx.body = 'made'));
        return app;
      }`;
    rewrite(app, 'src/app.js', factory);
    await app.deploy();
    expect((await app.call('/')).text).toBe('made');
  },
  APP_TIMEOUT_MS,
);
