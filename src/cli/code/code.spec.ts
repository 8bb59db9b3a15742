import { afterEach, expect, test } from '@jest/globals';
import { execFileSync } from 'node:child_process';
import { chmodSync, linkSync, mkdirSync, readFileSync, rmSync, symlinkSync, utimesSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { testWith } from '../../../test/support/needs.js';
import { makeTempFolder, removeFolder } from '../../../test/support/processes.mjs';
import { listArchive } from './archive.js';
import { nameOfSource, runtimeOfFiles, runtimeOfShebang } from './infer.js';
import { pack } from './pack.js';
import { selectFiles } from './selection.js';

const made: string[] = [];
afterEach(() => made.splice(0).forEach(removeFolder));

function folderWith(files: Record<string, string>) {
  const root = makeTempFolder();
  made.push(root);
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(path.dirname(path.join(root, name)), { recursive: true });
    writeFileSync(path.join(root, name), content);
  }
  return root;
}

const filesOf = (root, options = {}) => selectFiles(root, { build: true, leaveOut: [], ...options }).folder.files();

async function packed(root) {
  const target = path.join(folderWith({}), 'out.tgz');
  await pack(root, filesOf(root), target);
  return { bytes: readFileSync(target), names: await listArchive(target, 'tar.gz') };
}

test('the same files give the same bytes, whatever their order, times, permissions and hard links', async () => {
  const files = { '@scope/é.js': 'x', 'a.js': 'same', 'b.js': 'same', [`${'long/'.repeat(40)}file`]: 'y'.repeat(1e5) };
  const one = folderWith(files);
  const other = folderWith(Object.fromEntries(Object.entries(files).reverse()));
  rmSync(path.join(other, 'b.js'));
  linkSync(path.join(other, 'a.js'), path.join(other, 'b.js'));
  chmodSync(path.join(other, 'a.js'), 0o600);
  utimesSync(path.join(other, 'a.js'), 1, 1);
  const { bytes, names } = await packed(one);
  expect(names).toEqual(Object.keys(files));
  expect((await packed(other)).bytes.equals(bytes)).toBe(true);

  writeFileSync(path.join(other, '@scope/é.js'), 'z');
  expect((await packed(other)).bytes.equals(bytes)).toBe(false);
});

test('ignore files work as in Git, on top of what is always private', () => {
  const root = folderWith({
    '.fissionignore': '# notes\n*.log  \n!keep.log\n./build/\n!.env.public\n',
    'lib/.fissionignore': '!*.log\n/local.js\n',
    ...Object.fromEntries(
      'index.js a.log keep.log build/x .env .env.local .env.public prod.env keys .git/HEAD fission.yaml lib/b.log lib/local.js lib/build/y lib/.env'
        .split(' ')
        .map((name) => [name, '']),
    ),
  });
  const kept = ['.env.public', 'index.js', 'keep.log', 'lib/b.log', 'lib/build/y'];
  expect(filesOf(root, { leaveOut: [path.join(root, 'keys')] })).toEqual(kept);
});

test('a Python virtual environment is left out, whatever it is called', () => {
  expect(filesOf(folderWith({ 'main.py': '', 'env/pyvenv.cfg': '', 'env/lib/a.py': '' }))).toEqual(['main.py']);
});

test('a pattern matches a name however its accents are encoded', () => {
  const files = { '.fissionignore': 'cl\u00e9\nde\u0301but', 'cle\u0301': '', 'd\u00e9but': '', 'a.js': '' };
  expect(filesOf(folderWith(files))).toEqual(['a.js']);
});

test('a pattern with backslashes is refused, since it would match nothing', () => {
  expect(() => filesOf(folderWith({ '.fissionignore': '\nconfig\\keys.json' }))).toThrow('.fissionignore:2: ');
});

test.each([
  ['{"dependencies":{"a":"1"}}', true, false],
  ['{"dependencies":{"a":"1"}}', false, true],
  ['{"devDependencies":{"a":"1"}}', true, false],
  ['{"type":"module"}', true, true],
])('with the package.json %s and build %s, node_modules is kept: %s', (manifest, build, kept) => {
  const root = folderWith({ 'package.json': manifest, 'node_modules/a/index.js': '' });
  expect(filesOf(root, { build }).includes('node_modules/a/index.js')).toBe(kept);
});

testWith('posix', 'a link is kept, unless it leaves the folder', () => {
  const root = folderWith({ 'lib/a.js': '' });
  symlinkSync('../lib/a.js', path.join(root, 'lib/b.js'));
  expect(filesOf(root)).toEqual(['lib/a.js', 'lib/b.js']);
  symlinkSync('../../elsewhere', path.join(root, 'lib/c.js'));
  expect(() => filesOf(root)).toThrow('is a link to ../../elsewhere');
});

test.each([
  [['package.json', 'tool.py'], 'node'],
  [['main.py', 'build.sh', 'static/app.js'], 'python'],
  [['README.md', 'src/index.ts'], 'node'],
  [['run.sh'], 'shell'],
  [['a.js', 'b.py'], undefined],
  [['main.go'], 'go'],
  [['index.js', 'tool.go'], 'node'],
  [['go.mod', 'package.json', 'index.js', 'tools/gen.go'], 'node'],
  [['go.mod', 'package.json', 'cmd/web/main.go'], 'go'],
  [['main.rs'], undefined],
])('%j is for the runtime %s', (files, runtime) => expect(runtimeOfFiles(files)).toBe(runtime));

test.each([
  ['#!/usr/bin/env python3.12\n', 'python'],
  ['#!/bin/bash -e\n', 'shell'],
  ['#!/usr/bin/ruby\n# node', undefined],
])('%j is for the runtime %s', (head, runtime) => expect(runtimeOfShebang(head)).toBe(runtime));

test.each([
  ['a/Hello World.JS', 'hello-world'],
  ['café_v1.2.tar.gz', 'cafe-v1-2'],
  ['shop/api/.', 'api'],
  ['日本.js', ''],
])('%s is named "%s"', (source, name) => expect(nameOfSource(source)).toBe(name));

test.each([
  [
    'a stub that imports its build',
    {
      '.gitignore': 'dist\nlocal.js',
      'index.js': 'require("./dist/app"); require("./local")',
      'dist/app.js': '',
      'local.js': '',
    },
    ['dist/app.js', 'index.js'],
  ],
  [
    'output beside its source',
    { '.gitignore': '*.js \rkey', 'index.js': '', 'a/b.js': '', key: '' },
    ['a/b.js', 'index.js'],
  ],
  [
    'a monorepo',
    {
      '.gitignore': 'dist/',
      'package.json': '{"main":"api/dist/main.js"}',
      'api/dist/main.js': '',
      'shared/dist/a.js': '',
    },
    ['api/dist/main.js', 'package.json', 'shared/dist/a.js'],
  ],
  [
    'a list of what is allowed',
    { '.gitignore': '*\n!package.json\n!.gitignore', 'package.json': '{"main":"out/a.js"}', 'out/a.js': '', key: '' },
    ['out/a.js', 'package.json'],
  ],
  [
    'packages that no build installs',
    { '.gitignore': 'node_modules\ndist', 'index.js': '', 'node_modules/a/dist/a.js': '' },
    ['index.js', 'node_modules/a/dist/a.js'],
  ],
])('of what Git ignores, only what runs is kept: %s', (_, files, kept) => {
  expect(filesOf(folderWith(files))).toEqual(['.gitignore', ...kept]);
});

test('an ignored folder that is itself deployed keeps its files, but for those that other lines name', () => {
  const top = folderWith({ '.git/HEAD': '', '.gitignore': '/dist\n*.pem', 'dist/a.txt': '', 'dist/key.pem': '' });
  expect(filesOf(path.join(top, 'dist'))).toEqual(['a.txt']);
});

testWith('git', 'a committed file is not ignored', () => {
  const root = folderWith({ '.gitignore': 'lib/', 'main.py': '', 'lib/util.py': '', 'lib/private.py': '' });
  for (const args of [['init'], ['add', '--force', 'lib/util.py']])
    execFileSync('git', args, { cwd: root, stdio: 'ignore' });
  expect(filesOf(root)).toEqual(['.gitignore', 'lib/util.py', 'main.py']);
});
