import { expect, test } from '@jest/globals';
import path from 'node:path';
import { useScratch, writeFiles } from '../../../test/support/scratch.js';
import { readCode } from './code.js';
import { selectFiles } from './selection.js';

const at = useScratch();
const json = JSON.stringify;

function select(files: Record<string, string>, source = '.', options = {}) {
  writeFiles(at(), files);
  const { root, workspace, folder } = selectFiles(at(source), { build: true, leaveOut: [], ...options });
  return { root: path.resolve(root), workspace, files: folder.files() };
}

const NEEDED = {
  '.npmrc': '',
  'apps/api/index.js': '',
  'apps/api/package.json': json({
    name: 'api',
    dependencies: { a: '*' },
    devDependencies: { t: 'file:../../vendor/t.tgz' },
  }),
  'apps/api/tsconfig.json': '{ "extends": "../../config/base" } // Shared.',
  'config/base.json': '{}',
  'libs/a/package.json': json({ name: 'a', dependencies: { b: 'workspace:*', api: '*' } }),
  'libs/b/package.json': `\uFEFF${json({ name: 'b' })}\r\n`,
  'package-lock.json': '{}',
  'package.json': json({
    workspaces: ['./apps/*', 'libs/**', '!libs/old'],
    scripts: { postinstall: 'node scripts/a.js' },
  }),
  'scripts/a.js': '',
  'scripts/b.js': '',
  'vendor/t.tgz': '',
};
const MONOREPO = {
  ...NEEDED,
  ...Object.fromEntries(
    'README.md .env .git/HEAD config/other.json vendor/u.tgz node_modules/x/a.js apps/api/.env apps/api/fission.yaml apps/api/node_modules/x/a.js apps/api/a.log libs/a/key.pem libs/a/fission.yaml'
      .split(' ')
      .map((name) => [name, '']),
  ),
  '.gitignore': '*.log',
  '.fissionignore': '*.pem',
  'apps/web/package.json': json({ name: 'web' }),
  'libs/a/demo/package.json': json({ name: 'demo' }),
  'libs/old/package.json': json({ name: 'old' }),
};

test.each([
  ['apps/api', {}],
  ['apps/api', { lastWorkspace: 'moved/api' }],
  ['.', { workspace: 'apps/api' }],
  ['.', { lastWorkspace: 'apps/api' }],
])('%s with %j uploads what the member needs, less what is ignored', (source, options) => {
  expect(select(MONOREPO, source, options)).toEqual({ root: at(), workspace: 'apps/api', files: Object.keys(NEEDED) });
});

test.each([
  ['is not listed', 'libs/old', {}, {}],
  ['has its own lock file and needs no sibling', 'apps/web', { 'apps/web/yarn.lock': '' }, {}],
  ['is a repository of its own', 'apps/web', { 'apps/web/.git/HEAD': '' }, {}],
  ['is not built', 'apps/web', {}, { build: false }],
  ['is its own workspace', 'apps/web', {}, { workspace: '.' }],
])('a folder that %s is uploaded alone', (_, source, files, options) => {
  expect(select({ ...MONOREPO, ...files }, source, options).root).toBe(at(source));
});

test('pnpm lists the members, and .fissionignore brings in more of the root', () => {
  const files = { 'a/package.json': '{}', 'data/a.csv': '', 'pnpm-workspace.yaml': 'packages:\r\n  - a/\r\n' };
  const others = { '.fissionignore': '!/data/', 'b.txt': '', 'a/node_modules/x/a.js': '' };
  expect(select({ ...files, ...others }, 'a').files).toEqual(Object.keys(files));
});

test.each([
  [{}, {}, 'has no app of its own', 'apps/api, apps/web, libs/a'],
  [
    { 'package.json': json({ workspaces: ['apps/*'], scripts: { start: 'turbo start' } }) },
    {},
    'has no app',
    'apps/api',
  ],
  [{}, { workspace: 'apps/gone' }, '"apps/gone" is no folder', 'apps/api, apps/web'],
  [{}, { workspace: 'libs/old' }, 'is not a member', 'by itself'],
])('a root with %j and %j is refused', (files, options, message, hint) => {
  const failure = { message: expect.stringContaining(message), advice: { hint: expect.stringContaining(hint) } };
  expect(() => select({ ...MONOREPO, ...files }, '.', options)).toThrow(expect.objectContaining(failure));
});

test('a root with an app of its own is uploaded whole', () => {
  const { workspace, files } = select({ ...MONOREPO, 'index.js': '' });
  expect([workspace, files.includes('apps/web/package.json')]).toEqual([undefined, true]);
});

test.each([
  [{ '.fissionignore': 'libs/b' }, /libs.b.package.json is ignored/],
  [{ 'libs/b/package.json': '{,' }, /libs\/b\/package.json is not valid/],
])('a sibling that cannot be uploaded is named: %j', async (files, message) => {
  writeFiles(at(), { ...MONOREPO, ...files });
  await expect(readCode(at('apps/api'), { build: true, leaveOut: [] })).rejects.toThrow(message);
});

test.each([
  [{ main: 'dist/main.js', scripts: { build: 'tsc' } }, {}, false],
  [{ scripts: { start: 'tsc && node dist/main' } }, {}, false],
  [{ main: 'dist/main.js' }, { buildCommand: 'make' }, false],
  [{ main: 'dist/main.js', scripts: { build: 'tsc' } }, { build: false }, true],
  [{ scripts: { start: 'nest start', build: 'nest build' } }, { build: false }, true],
  [{ scripts: { start: 'node dist/main' } }, {}, true],
  [{ exports: './dist/main.js' }, {}, true],
])('with %j and %j, a dist that Git ignores is uploaded: %s', (manifest, options, isUploaded) => {
  const { files } = select({ 'package.json': json(manifest), '.gitignore': 'dist', 'dist/main.js': '' }, '.', options);
  expect(files.includes('dist/main.js')).toBe(isUploaded);
});

test.each([
  ['index.js', 'local.js', {}],
  ['src/index.ts', 'local.ts', {}],
  ['api.js', 'local.js', { main: 'api.js' }],
])('beside %s, a %s that Git ignores stays private though the start script runs it', (main, local, manifest) => {
  const { files } = select({
    'package.json': json({ ...manifest, scripts: { start: `tsx ${local}` } }),
    ...{ '.gitignore': 'local.*', [main]: 'app.listen(80);', [local]: 'process.env.KEY = "private";' },
  });
  expect(files).toEqual(['.gitignore', main, 'package.json'].sort());
});
