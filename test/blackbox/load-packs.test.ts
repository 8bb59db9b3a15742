import { expect, test } from '@jest/globals';
import { openWatch, settled } from '../support/api.js';
import { untilInstances } from '../support/instances.js';
import { nextVersion, packedApp, packLine, untilPrepared } from '../support/packs.js';
import { useSharedPlatform } from '../support/platform.js';
import { eventually } from '../support/wait.mjs';

const platform = useSharedPlatform();
const textOf = async (path: string) => (await platform.call(path)).text;

test('a verified deploy is prepared before it is ready, and its build log says what the pack holds', async () => {
  const code = packedApp({
    'index.js': `require('dep'); require('fs').readFileSync(__dirname + '/page.html'); module.exports = async () => 1;`,
    'page.html': '<p>',
    'unused.js': '',
  });
  const version = await platform.createFunction(code, {}, '?verify=true');
  expect((await settled(platform, version)).status).toBe('ready');
  expect(await packLine(platform, version)).toMatchObject({
    stream: 'platform',
    uid: version.uid,
    message: expect.stringMatching(/^Prepared a load pack: 2 modules and 1 other file, \d+ KiB, from a load\.$/),
  });
});

test('a version that was not verified is prepared by its first real load, which makes no watch event', async () => {
  const watch = await openWatch(platform, '');
  const version = await platform.deploy(packedApp());
  expect(await packLine(platform, version)).toBeUndefined();
  expect(await textOf(version.path)).toBe('hello');
  await untilPrepared(platform, version);

  const last = await nextVersion(platform, version.name, { maxQueued: 5 });
  await eventually(() => watch.events.some(({ uid }) => uid === last.uid)).finally(watch.close);
  expect(watch.events.filter(({ name }) => name === version.name)).toMatchObject([
    { type: 'created', uid: version.uid },
    { type: 'updated', uid: last.uid },
  ]);
});

test('a later instance serves files and modules that no earlier call has used', async () => {
  const code = packedApp({
    'index.js': `module.exports = async ({ request: { query } }) =>
      query.read ? require('fs').readFileSync(query.read, 'utf8') : require(query.load ?? 'dep');`,
    'public/page.txt': 'a page',
    'node_modules/other/index.js': 'module.exports = "another package";',
  });
  const version = await platform.deploy(code, { idleSeconds: 1 });
  // The calls keep the instance until it has made the pack.
  await eventually(async () => {
    expect(await textOf(version.path)).toBe('hello');
    expect((await packLine(platform, version)).message).toMatch(/first calls/);
  });
  for (const [query, text] of [
    ['read=public/page.txt', 'a page'],
    ['load=other', 'another package'],
  ]) {
    await untilInstances(platform, version.name, 0);
    expect(await textOf(`${version.path}?${query}`)).toBe(text);
  }
});

test('a change of variables keeps the pack and takes effect, and a change of code does not keep it', async () => {
  const code = packedApp({
    'index.js': `const word = require(process.env.WORD === 'dep' ? 'dep' : './else.js');
      module.exports = async () => word + ' ' + process.env.WORD;`,
    'else.js': 'module.exports = "else";',
  });
  const { name, path, ...first } = await platform.deploy(code, { env: { WORD: 'dep' } });
  expect(await textOf(path)).toBe('hello dep');
  const { message } = await untilPrepared(platform, { name, uid: first.uid });

  const changed = await nextVersion(platform, name, { env: { WORD: 'new' } });
  expect(await packLine(platform, changed)).toMatchObject({ message });
  expect(await textOf(path)).toBe('else new');

  const other = packedApp({ 'node_modules/dep/index.js': 'module.exports = "newer";' });
  expect(
    await packLine(platform, await nextVersion(platform, name, { code: other.toString('base64') })),
  ).toBeUndefined();
  expect(await textOf(path)).toBe('newer');
});

test('bad code fails its deploy with its own error, also when it starts from a pack', async () => {
  const code = packedApp({
    'node_modules/dep/index.js': '\nif (process.env.BREAK) throw new Error("no database");\nmodule.exports = "hello";',
  });
  const version = await platform.deploy(code);
  expect(await textOf(version.path)).toBe('hello');
  await untilPrepared(platform, version);

  const broken = packedApp({ 'index.js': '\n\nlet = ;' }).toString('base64');
  for (const [fields, error] of [
    [{ env: { BREAK: '1' } }, /no database.*dep\/index\.js:2|dep\/index\.js:2.*no database/s],
    [{ code: broken }, /index\.js:3/],
  ] as const) {
    const failed = await nextVersion(platform, version.name, fields, '?verify=true');
    expect(failed).toMatchObject({ status: 'failed', error: expect.stringMatching(error) });
    expect(failed.error).not.toMatch(/load pack/);
  }
  expect(await textOf(version.path)).toBe('hello');
  expect((await packLine(platform, version)).message).toMatch(/^Prepared/);
});
