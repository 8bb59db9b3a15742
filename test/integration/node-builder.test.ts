import { describe, expect, it } from '@jest/globals';
import { readdirSync, readFileSync } from 'node:fs';
import { packed, type ProjectFiles, useNodeBuilder } from '../support/node-builder.js';

const { at, out, run, write, build, built, has, printed } = useNodeBuilder();

const FAILS = 'node -e "process.exit(3)"';
const noting = (word: string) => `node -e "fs.appendFileSync(process.env.LOG, '${word} ')"`;
const REUSED = 'Reusing the packages';
const lock = () => run('npm', ['install', '--package-lock-only', '--ignore-scripts'], {}, at('src'));

describe('scripts', () => {
  const tool = packed(
    { name: 'tool', bin: 'cli.js' },
    { 'cli.js': '#!/usr/bin/env node\nrequire(process.cwd() + "/make.js")' },
  );

  it('run in order and with the development packages, which are then left out with the caches', async () => {
    const names = ['preinstall', 'install', 'postinstall', 'prebuild', 'postbuild'];
    const scripts = { ...Object.fromEntries(names.map((name) => [name, noting(name)])), prepare: FAILS, build: 'tool' };
    const make = `const fs = require('fs');
      for (const folder of ['.next/cache', 'node_modules/.cache', 'node_modules/@made/client']) fs.mkdirSync(folder, { recursive: true });
      fs.writeFileSync('node_modules/@made/client/index.js', 'module.exports = "made"');
      fs.writeFileSync('index.js', 'console.log(require("a") + require("@made/client"))');`;
    const manifest = { scripts, dependencies: { a: 'file:a.tgz' }, devDependencies: { tool: 'file:tool.tgz' } };
    const a = packed({ name: 'a' }, { 'index.js': 'module.exports = "a"' });
    await built(
      { 'package.json': manifest, 'tool.tgz': tool, 'a.tgz': a, 'make.js': make },
      { LOG: at('log'), NODE_ENV: 'production' },
    );
    expect(readFileSync(at('log'), 'utf8').trim().split(' ')).toEqual(names);
    expect(await printed()).toBe('amade');
    expect(readdirSync(out('node_modules'))).toEqual(['@made', 'a']);
    expect(has('.next/cache')).toBe(false);
    expect(JSON.parse(readFileSync(out('package.json'), 'utf8'))).toEqual(manifest);
  });

  it.each<[string, object, object]>([
    ['the build command, in place of the build script', { prebuild: FAILS, build: FAILS }, { BUILD_COMMAND: 'tool' }],
    ['the part of the start script that compiles', { compile: 'tool', start: 'npm run compile && node index.js' }, {}],
  ])('include %s', async (_, scripts, env) => {
    const make = 'require("fs").writeFileSync("index.js", "console.log(1)")';
    await built(
      { 'package.json': { scripts, devDependencies: { tool: 'file:tool.tgz' } }, 'tool.tgz': tool, 'make.js': make },
      env,
    );
    expect(await printed()).toBe('1');
  });

  it.each<ProjectFiles>([{ '.npmrc': 'ignore-scripts=true\r\n' }, { 'node_modules/a/index.js': '' }])(
    'of an install do not run with %j',
    async (files) => {
      const manifest = { scripts: { postinstall: FAILS }, dependencies: { a: 'file:a.tgz' } };
      await built({ 'package.json': manifest, 'a.tgz': packed({ name: 'a' }, { 'index.js': '' }), ...files });
      expect(has('node_modules/a/index.js')).toBe(true);
    },
  );
});

describe('the cache', () => {
  const make = 'require("fs").writeFileSync("index.js", `module.exports = "${process.env.WORD}"`)';
  const PROJECT = {
    'package.json': { dependencies: { a: 'file:a.tgz', b: 'file:b' } },
    'a.tgz': packed({ name: 'a', scripts: { install: 'node make.js' } }, { 'make.js': make }),
    'b/package.json': { name: 'b', version: '1.0.0', scripts: { install: 'node make.js' } },
    'b/make.js': make,
    'index.js': 'console.log(require("a"), require("b"))',
  };

  it('serves a change to the source, and no change to what an install reads', async () => {
    await built(PROJECT, { WORD: 'one' });
    expect(await built({ 'other.js': '' }, { WORD: 'one', TMPDIR: at() })).toContain(REUSED);
    expect(await printed()).toBe('one one');
    await built({}, { WORD: 'two' });
    expect(await printed()).toBe('two two');
    await built({ 'a.tgz': packed({ name: 'a' }, { 'index.js': 'module.exports = "new"' }) }, { WORD: 'two' });
    expect(await printed()).toBe('new two');
    for (const file of ['.npmrc', 'patches/a.patch', 'b/more.js']) {
      expect(await built({ [file]: '# changed' }, { WORD: 'two' })).not.toContain(REUSED);
    }
    expect(readdirSync(at('cache/node'))).toHaveLength(1);
  });

  it("is not changed by the project's scripts", async () => {
    const scripts = { postinstall: `node -e "fs.appendFileSync('node_modules/a/index.js', ' + 1')"` };
    await built({ ...PROJECT, 'package.json': { ...PROJECT['package.json'], scripts } }, { WORD: 'w' });
    expect(await built({}, { WORD: 'w' })).toContain(REUSED);
    expect(await printed()).toBe('w1 w');
  });
});

describe('a project that cannot be built as it says', () => {
  const MS = { dependencies: { ms: '^2.0.0' } };
  const npmLock = (version: string) => ({ lockfileVersion: 3, packages: { 'node_modules/ms': { version } } });
  const member = (fields: object) => ({
    'package.json': { workspaces: ['p/*'] },
    'p/api/package.json': { name: 'api', ...fields },
    'p/lib/package.json': { name: 'lib', version: '1.0.0' },
  });

  const CASES: [ProjectFiles, RegExp, object?][] = [
    [{ 'package.json': MS, 'package-lock.json': '{"lockfile' }, /package-lock.json is not valid/],
    [{ 'package.json': MS, 'package-lock.json': '' }, /package-lock.json is not valid/],
    [{ 'package.json': MS, 'pnpm-lock.yaml': 'a: [' }, /pnpm-lock.yaml is not valid/],
    [{ 'package.json': MS, 'pnpm-lock.yaml': '' }, /pnpm-lock.yaml is not valid: it has no lockfileVersion/],
    [{ 'package.json': MS, 'yarn.lock': '<<<<<<< HEAD\n' }, /yarn.lock is not valid: .*merge conflict/],
    [{ 'package.json': MS, 'yarn.lock': '# yarn\nms@^2.0' }, /yarn.lock is not valid: line 2/],
    [{ 'package.json': MS, 'bun.lockb': Buffer.from([0, 1]) }, /bun.lockb is for bun, which builds do not use/],
    [
      { 'package.json': MS, 'bun.lock': '{}', 'package-lock.json': npmLock('2.0.0') },
      /both package-lock.json and bun.lock/,
    ],
    [
      { 'package.json': MS, 'package-lock.json': npmLock('2.0.0'), 'yarn.lock': 'ms@^2.0.0:\r\n  version "2.1.3"\r\n' },
      /both package-lock.json and yarn.lock, which disagree about "ms".*"packageManager"/,
    ],
    [
      { 'package.json': { ...MS, packageManager: 'pnpm@10.0.0' }, 'package-lock.json': npmLock('2.0.0') },
      /cannot read package-lock.json/,
    ],
    [{ 'package.json': { ...MS, packageManager: 'pnpm' } }, /"packageManager" must be a name and a version/],
    [{ 'package.json': { ...MS, packageManager: 'pnpm@10.0.0' } }, /pnpm 10.0.0 could not be fetched/],
    [{ 'package.json': { engines: { node: '>=99' } } }, /engines.node is ">=99", but functions run on Node \d+/],
    [
      { 'package.json': { scripts: { build: FAILS } } },
      /"build" script of package.json exited with code 3.*--build-command/,
    ],
    [
      { 'package.json': { scripts: { postinstall: FAILS } } },
      /"postinstall" script of package.json exited with code 3/,
    ],
    [{ 'index.js': '' }, /build command exited with code 3/, { BUILD_COMMAND: FAILS }],
    [{ 'package.json': { dependencies: { lib: 'workspace:*' } } }, /"lib" is a package of a monorepo/],
    [
      member({ dependencies: { lib: '^2' } }),
      /"lib" must be "\^2", but .* p\/lib is at version 1.0.0/,
      { BUILD_WORKSPACE: 'p/api' },
    ],
    [member({}), /"p\/gone" is not a package.*one of: p\/api, p\/lib/, { BUILD_WORKSPACE: 'p/gone' }],
  ];

  it.each(CASES.map(([files, message, env]) => ({ files, message, env })))(
    'fails with $message',
    async ({ files, message, env }) => {
      expect(await build(files, env)).toEqual({ code: 1, output: expect.stringMatching(message) });
    },
  );

  it('fails if its lock file is out of date', async () => {
    write({ 'package.json': {}, 'a.tgz': packed({ name: 'a' }) });
    await lock();
    const { code, output } = await build({ 'package.json': { dependencies: { a: 'file:a.tgz' } } });
    expect([code, output.trim().split('\n').at(-1)]).toEqual([
      1,
      expect.stringContaining('package-lock.json is out of date'),
    ]);
  });

  it('is only warned of an engines.node that ends before our Node', async () => {
    expect(await built({ 'package.json': { engines: { node: '16.x' } } })).toContain(
      'Warning: package.json: engines.node is "16.x"',
    );
  });
});

it('reads a package.json and a lock file as an editor on Windows saves them, beside a lock file that agrees', async () => {
  write({ 'package.json': { dependencies: { a: 'file:a.tgz' } }, 'a.tgz': packed({ name: 'a' }, { 'index.js': '' }) });
  await lock();
  const saved = (file: string) =>
    Buffer.from(`\uFEFF${readFileSync(at('src', file), 'utf8').replaceAll('\n', '\r\n')}`, 'utf16le');
  const files = Object.fromEntries(['package.json', 'package-lock.json'].map((file) => [file, saved(file)]));
  expect(await built({ ...files, 'yarn.lock': '"a@file:a.tgz":\n  version "1.0.0"\n' })).toContain(
    'from package-lock.json',
  );
  expect(has('node_modules/a/index.js')).toBe(true);
});

it("refuses to pass over a member's lock file where the root has none", async () => {
  const files = {
    'package.json': { workspaces: ['api', 'lib'] },
    'api/package.json': { name: 'api', dependencies: { lib: '*' } },
    'api/package-lock.json': { lockfileVersion: 3 },
    'lib/package.json': { name: 'lib', version: '1.0.0' },
  };
  const { code, output } = await build(files, { BUILD_WORKSPACE: 'api' });
  expect([code, output]).toEqual([1, expect.stringContaining('api/package-lock.json cannot be used')]);
});
