// An app that is started as a program, in a workspace, sees what it would under plain Node, from a pack too.
import { beforeAll, expect, test } from '@jest/globals';
import { realpathSync } from 'node:fs';
import type { App, AppFiles } from './app.js';
import { describeApp } from './suites.js';
import type { Instance } from './version.js';

const SERVER = `http.createServer((req, res) => res.setHeader('content-type', 'application/json').end(JSON.stringify(
  req.url === '/late' ? fs.readFileSync('late.txt', 'utf8')
    : { word, cwd: process.cwd(), args: process.argv.slice(1), mode: process.env.MODE, preloaded: globalThis.preloaded },
))).listen(process.env.PORT);`;

const PROGRAMS: Record<string, string> = {
  'server.cjs': `const http = require('http'), fs = require('fs'), word = require('@shop/shared');
    if (require.main === module && !module.parent) ${SERVER}`,
  'server.mjs': `import http from 'http'; import fs from 'fs'; import word from '@shop/shared';
    import { fileURLToPath } from 'url';
    if (import.meta.main && process.argv[1] === fileURLToPath(import.meta.url)) ${SERVER}`,
};

/** It is laid out as pnpm does it, where a package finds its dependencies only from its real path. */
const monorepo = (file: string): AppFiles => ({
  'package.json': '{"private":true}',
  'apps/api/package.json': JSON.stringify({ scripts: { start: `node --env-file=.env --import trace ${file} fast` } }),
  [`apps/api/${file}`]: PROGRAMS[file],
  'apps/api/.env': 'MODE=live',
  'apps/api/late.txt': 'late',
  'apps/api/node_modules/@shop/shared': { symlink: '../../../../libs/shared' },
  'apps/api/node_modules/trace': { symlink: '../../../node_modules/.pnpm/trace@1/node_modules/trace' },
  'libs/shared/index.js': "module.exports = require('word');",
  'libs/shared/node_modules/word': { symlink: '../../../node_modules/.pnpm/word@1/node_modules/word' },
  'node_modules/.pnpm/trace@1/node_modules/trace/package.json': '{"exports":"./index.mjs"}',
  'node_modules/.pnpm/trace@1/node_modules/trace/index.mjs': 'globalThis.preloaded = true;',
  'node_modules/.pnpm/word@1/node_modules/word/index.js': "module.exports = 'shared';",
});

for (const file of Object.keys(PROGRAMS)) {
  const app: App = {
    title: `a workspace that starts ${file}`,
    cases: [],
    packages: () => monorepo(file),
    settings: { signature: undefined, workspace: 'apps/api' },
  };
  describeApp(app, (version, node) => {
    let pack: string;

    async function expectAnswer({ runtime }: Instance) {
      const cwd = `${realpathSync(runtime.filepath)}/apps/api`;
      const expected = { word: 'shared', cwd, args: [`${cwd}/${file}`, 'fast'], mode: 'live', preloaded: true };
      expect((await runtime.call()).json).toEqual(expected);
    }

    beforeAll(async () => {
      const first = await version().start(node, {});
      await expectAnswer(first);
      pack = await version().buildPack(await first.recording());
    });

    test('answers from the pack alone, and stays in its folder when the files come', async () => {
      const instance = await version().start(node, { pack, late: true });
      await expectAnswer(instance);
      instance.deliver();
      expect((await instance.runtime.call('/late')).json).toBe('late');
      await expectAnswer(instance);
    });
  });
}
