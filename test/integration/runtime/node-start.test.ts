// The runtime does what a project's start script says.
import { expect, test } from '@jest/globals';
import { chmodSync } from 'node:fs';
import path from 'node:path';
import { SPECIALIZE_PATH } from '../../../src/api/protocol/runtime.js';
import { testWith } from '../../support/needs.js';
import { expectProblem, send } from '../../support/platform.js';
import { savedOnWindows, useRuntimes } from '../../support/runtime.js';

const { start, serve } = useRuntimes('node');

const answering = (value: string) =>
  `require('node:http').createServer((req, res) => res.setHeader('content-type', 'application/json').end(JSON.stringify(${value}))).listen(process.env.PORT);`;
const manifest = (script: string, more = {}) => ({
  'package.json': JSON.stringify({ scripts: { start: script }, ...more }),
});

test('a file is run in the runtime, with the variables, preloads and arguments of the script', async () => {
  const script = 'A=script B=script node --env-file=.env --env-file=.env.local -r ./early.ts -r dev/hook bin/www -q';
  const runtime = await serve(
    {
      ...manifest(script, { main: 'lib.js', version: '1.2.3', devDependencies: { dev: '1' } }),
      '.env': savedOnWindows('C="file"\nB=file\n'),
      'early.js': 'globalThis.early = process.env.C;',
      'lib.js': "throw new Error('This is not the server.');",
      'bin/www': `#!/usr/bin/env node\nconst { A, B, npm_package_version } = process.env;
        ${answering('[process.pid, A, B, early, npm_package_version, process.argv.slice(2)]')}`,
    },
    { env: { A: 'own' } },
  );
  expect((await runtime.call()).json).toEqual([runtime.child.pid, 'own', 'script', 'file', '1.2.3', ['-q']]);
  await runtime.waitForLog('.env.local was not uploaded');
  await runtime.waitForLog('dev/hook is not loaded');
});

testWith('posix', 'its earlier steps run first', async () => {
  const runtime = await serve({
    ...manifest('node migrate.js && node server.js'),
    'migrate.js': "require('node:fs').writeFileSync('schema.txt', 'migrated'); console.log('Migrated.');",
    'server.js': `const schema = require('node:fs').readFileSync('schema.txt', 'utf8'); ${answering('schema')}`,
  });
  expect((await runtime.call()).json).toBe('migrated');
  await runtime.waitForLog('Migrated.');
});

testWith('posix', 'a program is run in its workspace, with the programs of the root and this Node', async () => {
  const runtime = await start();
  const program = 'node_modules/.bin/framework';
  const order = runtime.order(
    {
      'package.json': '{}',
      'apps/web/package.json': manifest('framework start -p 3000')['package.json'],
      'apps/web/framework.config.js': "module.exports = () => 'config';",
      [program]: `#!/usr/bin/env node\n${answering('[process.execPath, process.cwd(), process.argv[4] === process.env.PORT]')}`,
    },
    { workspace: 'apps/web' },
  );
  chmodSync(path.join(runtime.filepath, program), 0o755);
  expect((await send(runtime.url + SPECIALIZE_PATH, { json: order })).status).toBe(200);
  expect((await runtime.call()).json).toEqual([process.execPath, expect.stringMatching(/apps\/web$/), true]);
});

test.each([
  ['a signature', { signature: 'fission' }],
  ['an entrypoint', { entrypoint: 'index.js' }],
])('a function with %s has no use for the script', async (_title, settings) => {
  const files = { 'index.js': "module.exports = (given) => 'function';", 'dev.js': answering('"server"') };
  const runtime = await serve({ ...manifest('node dev.js'), ...files }, settings);
  expect((await runtime.call()).text).toBe('function');
});

test('the entrypoint is found in the workspace', async () => {
  const files = { 'run.js': "exports.a = () => 'root';", 'api/run.js': "exports.a = () => 'member';" };
  expect((await (await serve(files, { workspace: 'api', entrypoint: 'run.a' })).call()).text).toBe('member');
});

for (const [detail, script, settings] of [
  [/names dist\/main, which does not exist.*entrypoint/, 'nest start', {}],
  [/step "node fail.js" failed with status 3[^]*no database/, 'node fail.js && node app.js', {}],
  [/step "absent-tool migrate" .* "dependencies"/, 'absent-tool migrate && node app.js', {}],
  [/status 127[^]*absent-tool/, 'absent-tool start', {}],
  [/needs fastify-cli/, 'fastify start app.js', {}],
  [/workspace "web" is not a folder/, 'node app.js', { workspace: 'web' }],
] as const) {
  testWith('posix', `a failed start says ${detail}`, async () => {
    const files = {
      'eslint.config.mjs': '',
      'app.js': answering('1'),
      'fail.js': 'console.error("no database"); process.exit(3);',
    };
    const reply = await (await start()).specialize({ ...manifest(script), ...files }, settings);
    expectProblem(reply, 502, 'function_load_failed');
    expect(reply.json.detail).toMatch(detail);
  });
}
