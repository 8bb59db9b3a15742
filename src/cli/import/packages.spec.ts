import { afterAll, beforeAll, describe, expect, test } from '@jest/globals';
import { hash } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { makeZip } from '../../../test/support/archives.js';
import { archive, environment, functionSpecs, route, upload } from '../../../test/support/fission-specs.js';
import { useImport } from '../../../test/support/imports.js';
import { asBuildCommand, asBuilderCommand } from './build-script.js';

const importing = useImport();
const node = environment('node', 'ghcr.io/fission/node-env');
const PROJECT = {
  'hello.js': '//',
  'package.json': '{}',
  'private.txt': 'not for the server',
  'api/index.js': '//',
  'api/index.test.js': '//',
  'api/.settings': '',
  'api/lib/tax.js': '//',
  'common/{money}.js': '//',
  'built.zip': makeZip({ 'index.js': '//', 'more.js': '//' }),
};
const withFiles = (options: object, files = {}) =>
  importing([node, ...functionSpecs('f', { build: true, ...options })], { ...PROJECT, ...files });

test.each([
  [['hello.js'], '../hello.js'],
  [['./h?ll[a-p].js'], '../hello.js'],
  [['built.zip'], '../built.zip'],
  [['api/*'], '../api'],
  [['api/**'], '../api'],
  [['api'], '../api'],
  [['*'], '..'],
  [['common/{money}.js'], '../common/{money}.js'],
])('the globs %j lead to the files themselves', async (include, source) => {
  const { functions, notes } = await withFiles({ include });
  expect([functions.f.source, notes]).toEqual([source, []]);
});

test.each([
  [{ include: ['hello.js', 'package.json'] }, ['hello.js', 'package.json']],
  [{ include: ['api/index.js', 'api/lib', 'common/*'] }, ['index.js', 'lib/tax.js', '{money}.js']],
  [{ include: ['api/*'], exclude: ['*.test.js', 'api/lib/'] }, ['.settings', 'index.js']],
  [{ include: ['api/*'], exclude: ['**/t*.js', './api/.*'] }, ['index.js', 'index.test.js']],
  [{ include: ['common'], entrypoint: 'common.main' }, ['common/{money}.js']],
])('%j is no folder, so it is copied as Fission would zip it', async (options, files) => {
  const { functions, filesOf, notes } = await withFiles(options);
  expect([functions.f.source, filesOf('f')]).toEqual(['imported/f', files]);
  expect(notes).toContainEqual(expect.stringContaining('its code is now specs/imported/f, which is a copy of'));
});

test('an entrypoint that leads into the one folder of an archive starts below it', async () => {
  const { functions } = await withFiles({ include: ['api'], entrypoint: 'api/lib/tax.rate' });
  expect(functions.f).toMatchObject({ source: '../api', entrypoint: 'lib/tax.rate' });
});

test('globs start at the rootdir of their archive', async () => {
  const specs = functionSpecs('f', { pkg: { source: archive('archive://own') } });
  const { functions } = await importing([node, upload('own', ['*'], { rootdir: 'api/lib' }), ...specs], PROJECT);
  expect(functions.f.source).toBe('../api/lib/tax.js');
});

test('names a glob that matches nothing, and files that Fission uploaded and a deploy does not', async () => {
  const { notes } = await withFiles({ include: ['api/*', 'gone/*'] }, { 'api/.env': 'A=1' });
  expect(notes).toEqual([
    'ArchiveUploadSpec f-files: nothing in . matches gone/*.',
    expect.stringMatching(/^Function f: a deploy leaves out \.env\./),
  ]);
});

test('a function without code is left out, and so are its triggers', async () => {
  const result = await importing([node, ...functionSpecs('f', { include: ['dist.zip'] }), route('r', 'f', '/f')]);
  expect([result.functions, result.routes]).toEqual([undefined, undefined]);
  expect(result.notes).toEqual([
    expect.stringMatching(/^Function f: is left out, since nothing in . matches dist\.zip/),
    'HTTPTrigger r: is left out, since its function f is left out.',
  ]);
});

test('a deployment archive is not built, and a source archive wins over it', async () => {
  expect((await withFiles({ include: ['built.zip'], build: false })).functions.f.build).toBe(false);
  const both = await withFiles({ include: ['api/*'], pkg: { deployment: archive('archive://earlier-build') } });
  expect([both.functions.f.source, both.functions.f.build, both.notes]).toEqual(['../api', undefined, []]);
});

test.each([
  [Buffer.from('module.exports = () => "é";'), 'imported/f/main.js'],
  [PROJECT['built.zip'], 'imported/f/code.zip'],
])('a literal is saved as a file', async (bytes, source) => {
  const { functions, sourceOf } = await withFiles({
    pkg: { deployment: { type: 'literal', literal: bytes.toString('base64') } },
  });
  expect([functions.f.source, readFileSync(sourceOf('f'))]).toEqual([source, bytes]);
});

describe('an archive at a URL', () => {
  const server = createServer(({ url }, response) =>
    response.writeHead(url?.includes('gone') ? 404 : 200).end('// code'),
  );
  const address = () => `127.0.0.1:${(server.address() as AddressInfo).port}`;
  const from = (path: string, sum = '') =>
    withFiles({
      pkg: { deployment: archive(`http://ada:hunter2@${address()}${path}?key=hunter2`, { type: 'sha256', sum }) },
    });
  beforeAll(() => once(server.listen(0, '127.0.0.1'), 'listening'));
  afterAll(() => void server.close().closeAllConnections());

  test('is downloaded, and its credentials are not written down', async () => {
    const { sourceOf, notes } = await from('/v1/greet.js', hash('sha256', '// code'));
    expect(readFileSync(sourceOf('f'), 'utf8')).toBe('// code');
    expect(notes).toEqual([
      expect.stringContaining(`greet.js, which is a download of http://${address()}/v1/greet.js.`),
    ]);
  });

  test.each([
    ['/gone.js', '', 'the server answered 404'],
    ['/greet.js', 'abc', 'and not abc'],
  ])('is left out if it is not what the spec names', async (path, sum, reason) => {
    const { functions, notes } = await from(path, sum);
    expect([functions, notes]).toEqual([undefined, [expect.stringContaining(reason)]]);
  });
});

describe('a build command', () => {
  const building = (image: string, builder: object, buildcmd?: string) =>
    importing(
      [
        environment('own', image, { builder }),
        ...functionSpecs('f', { environment: 'own', include: ['api/*'], build: true, pkg: { buildcmd } }),
      ],
      PROJECT,
    );

  test.each([
    ['build', undefined, undefined],
    ['build', './build.sh', asBuildCommand('./build.sh')],
    ['./all.sh', undefined, asBuildCommand('./all.sh')],
  ])('%s and %s, beside a stock builder, become that of the function', async (command, buildcmd, buildCommand) => {
    const { environments, functions } = await building(
      'fission/node-env',
      { image: 'fission/node-builder', command },
      buildcmd,
    );
    expect([environments, functions.f.buildCommand]).toEqual([{ own: { runtime: 'node' } }, buildCommand]);
  });

  test('beside another image gets an environment of its own', async () => {
    const { environments, functions } = await building('fission/node-env', { image: 'shop/tools' }, './build.sh');
    const builder = { image: 'shop/tools', command: asBuilderCommand('./build.sh') };
    expect(environments[functions.f.environment]).toEqual({ runtime: 'node', builder });
  });
});

test("Fission's Go environment becomes the built-in one, which takes source and no plugin", async () => {
  const builder = { image: 'ghcr.io/fission/go-builder', command: 'build' };
  const { environments, functions, notes } = await importing(
    [
      environment('golang', 'ghcr.io/fission/go-env', { builder }),
      ...functionSpecs('plain', { environment: 'golang', include: ['hello.go'], build: true }),
      ...functionSpecs('named', { environment: 'golang', include: ['hello.go'], build: true, entrypoint: 'Greet' }),
      ...functionSpecs('plugin', { environment: 'golang', include: ['hello.so'] }),
    ],
    { 'hello.go': 'package main', 'hello.so': '\x7fELF' },
  );
  expect(environments).toEqual({ golang: { runtime: 'go' } });
  expect([functions.plain.entrypoint, functions.named.entrypoint]).toEqual(['Handler', 'Greet']);
  expect(notes).toEqual([expect.stringMatching(/^Function plugin: is left out, since .* compiled plugin/)]);
});
