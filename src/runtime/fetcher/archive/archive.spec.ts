import { describe, expect, it } from '@jest/globals';
import fc from 'fast-check';
import { execFileSync } from 'node:child_process';
import { randomBytes, randomUUID } from 'node:crypto';
import { existsSync, readdirSync, readFileSync, readlinkSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { gzipSync } from 'node:zlib';
import { type Files, makeTar, makeTarGz, makeZip } from '../../../../test/support/archives.js';
import { describeWith } from '../../../../test/support/needs.js';
import { useScratch, writeFiles } from '../../../../test/support/scratch.js';
import { detectFormat } from './format.js';
import { inspectArchive, inspectCode } from './inspect.js';
import { rootOf } from './root.js';
import { unpack } from './unpack.js';

const at = useScratch();
const limits = { maxBytes: 1_000_000, maxEntries: 50 };

function inspect(bytes: Buffer | string, filename?: string) {
  writeFileSync(at('code'), bytes);
  return inspectCode(at('code'), filename, (format) => inspectArchive({ file: at('code'), format, limits }));
}

/** Gives the function's root. */
async function open(bytes: Buffer, entrypoint?: string) {
  writeFileSync(at('code'), bytes);
  const folder = at('unpacked', randomUUID());
  const contents = await unpack(at('code'), folder, { format: detectFormat(bytes) as 'zip', limits });
  return path.join(folder, rootOf(contents, entrypoint));
}

const read = (...parts: string[]) => readFileSync(path.join(...parts), 'utf8');

async function expectRefused(bytes: Buffer, message: RegExp, code = 'invalid_argument') {
  const refusal = { code, message: expect.stringMatching(message) };
  await expect(inspect(bytes)).rejects.toMatchObject(refusal);
  await expect(open(bytes)).rejects.toMatchObject(refusal);
  expect(readdirSync(at()).filter((name) => name !== 'unpacked')).toEqual(['code']);
}

describe.each<[string, (files: Files) => Buffer]>([
  ['zip', makeZip],
  ['tar.gz', makeTarGz],
])('a %s archive', (format, make) => {
  it('keeps bytes, empty files and folders, long names, links and the executable bit', async () => {
    const big = randomBytes(600_000);
    const long = `${'deep/'.repeat(25)}${'ü'.repeat(60)}.txt`;
    const bytes = make({
      ...{ big, empty: '', 'none/': '', [long]: 'long' },
      run: { content: '#!/bin/sh', mode: 0o4700 },
      locked: { content: 'x', mode: 0o000 },
      'bin/tool': { symlink: '../run' },
    });
    expect(await inspect(bytes, 'misnamed.js')).toEqual({ format, buildsFor: [] });
    const root = await open(bytes);
    expect(readFileSync(path.join(root, 'big')).equals(big)).toBe(true);
    expect([read(root, 'empty'), read(root, long), read(root, 'bin/tool')]).toEqual(['', 'long', '#!/bin/sh']);
    expect(readdirSync(path.join(root, 'none'))).toEqual([]);
    expect(statSync(path.join(root, 'run')).mode & 0o7700).toBe(0o700);
    expect(statSync(path.join(root, 'locked')).mode & 0o7700).toBe(0o600);
  });

  it("strips a single top folder, and drops Finder's clutter", async () => {
    const clutter = { '__MACOSX/fn/._index.js': 'x', '.DS_Store': 'x', '._fn': 'x', 'fn/._index.js': 'x' };
    expect(readdirSync(await open(make({ 'fn/': '', 'fn/index.js': 'a', ...clutter })))).toEqual(['index.js']);
  });

  it.each([
    ['src/index.handler', ['src/index.js'], 'src'],
    ['app.main.handler', ['app/main.py'], 'app'],
    ['index.handler', ['src/index.js'], 'index.js'],
    ['hello.handler', ['hello/hello.js'], 'hello.js'],
    ['api/index.handler', ['api/api/index.js'], 'api'],
  ])('finds the root for the entrypoint %s', async (entrypoint, names, first) => {
    expect(readdirSync(await open(make(names.map((name) => [name, 'x'])), entrypoint))).toEqual([first]);
  });

  it('lets a later file replace an earlier one', async () => {
    const twice: Files = [
      ['a', 'older'],
      ['./a', 'new'],
    ];
    expect(read(await open(make(twice)), 'a')).toBe('new');
  });

  it.each(['../../evil', 'a/../../../evil', '/evil', '..\\..\\evil', 'C:/evil'])('refuses the path %s', (name) =>
    expectRefused(make({ ok: 'x', [name]: 'x' }), /outside the archive/),
  );

  it.each<[string, Files]>([
    ['an absolute one', { ok: 'x', link: { symlink: '/somewhere' } }],
    ['one that climbs out', { ok: 'x', 'a/link': { symlink: '../../x' } }],
    ['one that leaves the stripped folder', { 'top/ok': 'x', 'top/link': { symlink: '../x' } }],
  ])('refuses a link that leads outside: %s', (_, files) => expectRefused(make(files), /link .* outside/));

  it('writes nothing through a link', () =>
    expectRefused(make({ link: { symlink: '../..' }, 'link/evil': 'x' }), /"link" is in the archive as more than one/));

  it('leaves no way out through a chain of links', async () => {
    const root = await open(make({ ok: 'x', 'a/up': { symlink: '..' }, out: { symlink: 'a/up/..' } }));
    expect(readlinkSync(path.join(root, 'out'))).toBe('a');
  });

  it('refuses too many bytes, entries or implied folders', async () => {
    const half = Buffer.alloc(500_001);
    await expectRefused(make({ a: half, b: half }), /1000000 bytes/, 'payload_too_large');
    const many = Array.from({ length: 51 }, (_, index): [string, string] => [`f${index}`, '']);
    await expectRefused(make(many), /50 entries/, 'payload_too_large');
    await expectRefused(make({ [`${'a/'.repeat(60)}x`]: '' }), /50 entries/, 'payload_too_large');
    expect(readdirSync(await open(make(many.slice(1))))).toHaveLength(50);
  });

  it('refuses an empty archive, a cut one, and a name that no disk takes', async () => {
    await expectRefused(make({ 'only/': '' }), /holds no files/);
    await expectRefused(make({ a: randomBytes(5000) }).subarray(0, 3000), /not a readable/);
    await expectRefused(make({ ['x'.repeat(300)]: 'x' }), /too long/);
  });

  it('refuses any damage clearly, or gives the true bytes', async () => {
    const bytes = make({ 'a.txt': 'hello '.repeat(50), 'b/c.txt': 'world' });
    const damage = fc.record({
      index: fc.integer({ min: 4, max: bytes.length - 1 }),
      flip: fc.integer({ min: 1, max: 255 }),
    });
    const property = fc.asyncProperty(damage, async ({ index, flip }) => {
      const damaged = Buffer.from(bytes);
      damaged[index] ^= flip;
      const outcome = await open(damaged).catch((error) => error);
      if (typeof outcome !== 'string') expect(outcome.code).toMatch(/^(invalid_argument|payload_too_large)$/);
      else if (existsSync(path.join(outcome, 'a.txt'))) expect(read(outcome, 'a.txt')).toBe('hello '.repeat(50));
    });
    await fc.assert(property, { seed: 7, numRuns: 200 });
  });

  const dependencies = JSON.stringify({ dependencies: { a: '1' } });
  it.each<[string[], Files]>([
    [['node'], { 'package.json': dependencies, 'index.js': '' }],
    [['node'], { 'top/package.json': `\uFEFF${dependencies}` }],
    [['node'], { 'package.json': '{broken' }],
    [['node'], { 'src/a.ts': '', 'b.js': '' }],
    [[], { 'package.json': dependencies, 'node_modules/a/index.ts': '', 'types.d.ts': '' }],
    [[], { 'package.json': '\uFEFF{"devDependencies": {"a": "1"}}', 'sub/package.json': dependencies }],
    [['python'], { 'requirements.txt': Buffer.from('\uFEFFflask\r\n', 'utf16le') }],
    [[], { 'requirements.txt': Buffer.from('\uFEFF# none\r\n\r\n', 'utf16le') }],
    [[], { 'package.json': Buffer.from('{"author": "Zoë"}', 'latin1') }],
    [[], { 'requirements.txt': 'flask', '.packages/flask.py': '' }],
    [['python'], { 'pyproject.toml': '\uFEFF[project]\r\nname = "a"\r\n' }],
    [['python'], { 'pyproject.toml': '[tool.poetry.dependencies]\nflask = "*"' }],
    [['python'], { 'Pipfile.lock': '{}' }],
    [[], { 'pyproject.toml': '[tool.ruff]\nline-length = 100\n[tool.pyright]\nproject-name = "a"' }],
    [[], { 'pyproject.toml': '[project]', 'uv.lock': '', '.packages/flask.py': '' }],
  ])('has work for the builders %j (%#)', async (buildsFor, files) => {
    expect((await inspect(make(files))).buildsFor).toEqual(buildsFor);
  });

  it.each<[Files, RegExp]>([
    [{ 'requirements.txt': Buffer.from('flask\n', 'utf16le') }, /^requirements.txt:1: .*without a byte order mark/],
    [{ 'top/package.json': Buffer.from('{}', 'utf16le') }, /^package.json:1: .*without a byte order mark/],
  ])('names the encoding of a manifest that cannot be read (%#)', async (files, message) => {
    expect((await inspect(make(files))).misencoded).toMatch(message);
  });
});

describe('a zip', () => {
  it('from Windows may have backslashes, a DOS code page and no modes', async () => {
    const dosName = Buffer.from('fn\\caf\x82.txt', 'latin1');
    const files = { 'fn\\lib\\': '', 'fn\\lib\\run.sh': 'x', x: { content: 'y', zip: { name: dosName, method: 0 } } };
    const root = await open(makeZip(files, { windows: true }));
    expect(read(root, 'café.txt')).toBe('y');
    expect(statSync(path.join(root, 'lib/run.sh')).mode & 0o100).toBe(0o100);
  });

  it.each([10, 300_000])('cannot hide a bomb behind a declared size of %i', (size) =>
    expectRefused(makeZip({ a: { content: Buffer.alloc(5_000_000), zip: { size } } }), /not a readable zip/),
  );

  it('says why an entry cannot be read', async () => {
    await expectRefused(makeZip({ a: { content: 'x', zip: { flags: 1 } } }), /"a" is encrypted/);
    await expectRefused(makeZip({ a: { content: 'x', zip: { method: 14 } } }), /Deflate/);
    await expectRefused(makeZip({ a: { content: 'x', zip: { crc: 1 } } }), /checksum/);
    await expectRefused(makeZip({ a: { content: 'x', zip: { storedSize: 5000 } } }), /overlap/);
  });
});

describe('a tar.gz', () => {
  it('may hold hard links, to its own files only', async () => {
    expect(read(await open(makeTarGz({ a: 'x', b: { hardlink: './a' } })), 'b')).toBe('x');
    await expectRefused(makeTarGz({ a: 'x', b: { hardlink: '../code' } }), /outside/);
    await expectRefused(makeTarGz({ a: { symlink: 'c' }, b: { hardlink: 'a' } }), /points to no file/);
  });

  it('holds no special files, and no bomb after its end', async () => {
    await expectRefused(makeTarGz({ pipe: { type: 'FIFO' } }), /FIFO/);
    const padded = gzipSync(Buffer.concat([makeTar({ a: 'x' }), Buffer.alloc(5_000_000)]));
    await expectRefused(padded, /limit/, 'payload_too_large');
  });

  it('is not just any gzip file', async () => {
    await expectRefused(gzipSync('module.exports = 1;'), /not a readable tar.gz/);
    await expectRefused(gzipSync(makeTarGz({ a: 'x' })), /compressed twice/);
    await expectRefused(gzipSync(makeTar({ a: 'x'.repeat(2000) }).subarray(0, 1024)), /not a readable tar.gz/);
  });
});

describe('other code', () => {
  it('is a single file, which needs a build if it is TypeScript', async () => {
    expect(await inspect('PK = 1', 'a.js')).toEqual({ format: 'file', buildsFor: [] });
    expect(await inspect('', 'a.ts')).toEqual({ format: 'file', buildsFor: ['node'] });
    expect(await inspect(makeZip({ a: 'x' }), 'app.jar')).toEqual({ format: 'file', buildsFor: [] });
  });

  it('is refused if it is meant as an archive', async () => {
    await expect(inspect(makeTar({ a: 'x' }))).rejects.toMatchObject({ errors: [{ field: 'code' }] });
    await expect(inspect('<html>Not found', 'fn.zip')).rejects.toThrow(/named like an archive/);
  });
});

for (const [program, ...variants] of [
  ['zip', ['-r', '-', 'fn'], ['-ry0', 'made.zip', 'fn'], ['-ry', '-fz', 'made.zip', 'fn']],
  ['tar', ['-czf', '-', 'fn'], ['-czf', '-', '--format=pax', '-C', 'fn', '.']],
] as [string, ...string[][]][]) {
  describeWith(program, `an archive made by ${program}`, () => {
    it.each(variants.map((args) => [args]))('%j unpacks', async (args) => {
      writeFiles(at('fn'), { 'index.js': 'a', 'lib/日本語.js': 'b' });
      symlinkSync('index.js', at('fn/link'));
      const output = execFileSync(program, args, { cwd: at(), stdio: 'pipe' });
      const root = await open(args.includes('-') ? output : readFileSync(at('made.zip')));
      expect([read(root, 'link'), read(root, 'lib/日本語.js')]).toEqual(['a', 'b']);
    });
  });
}
