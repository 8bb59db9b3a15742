import { expect, test } from '@jest/globals';
import { expectInvalid, jsonLines, settled } from '../support/api.js';
import { makeZip } from '../support/archives.js';
import { saying } from '../support/calls.js';
import { uniqueName, useSharedPlatform } from '../support/platform.js';
import { eventually } from '../support/wait.mjs';

const platform = useSharedPlatform();
const api = platform.api.bind(platform);

async function expectServed(url: string, text: string) {
  const check = async () => expect((await platform.call(url)).text).toBe(text);
  // In one process, a version that has been seen as ready is being served.
  await (platform.target.split ? eventually(check) : check());
}

test('with ?verify, broken code never becomes live, and good code does', async () => {
  const { name, uid, path: url } = await platform.deploy(saying('old'), { filename: 'main.js' });
  const path = `/v1/functions/${name}`;
  const broken = await platform.write('PATCH', `${path}?verify=true`, { source: '\nlet = ;' });
  expect(await settled(platform, broken)).toMatchObject({
    status: 'failed',
    liveUid: uid,
    error: expect.stringContaining('main.js:2'),
  });
  await expectServed(url, 'old');
  expectInvalid(await api('POST', `${path}/rollback`, { uid: broken.uid }), 'uid');

  const good = await platform.write('PATCH', `${path}?verify=true`, { source: saying('new') });
  expect(await settled(platform, good)).toMatchObject({ status: 'ready', liveUid: good.uid });
  await expectServed(url, 'new');
});

const BUILD = `const fs = require('fs'), { SRC_PKG, DEPLOY_PKG, SUFFIX } = process.env;
  const word = fs.readFileSync(SRC_PKG + '/word.txt', 'utf8');
  console.log('building ' + word);
  if (word === 'bad') process.exit(3);
  fs.writeFileSync(DEPLOY_PKG + '/index.js', 'module.exports = async () => ' + JSON.stringify(word + SUFFIX));`;

test("a build's output is served and reused, its log is kept, and a failed one changes nothing", async () => {
  const environment = { name: uniqueName('env') };
  const builder = { command: ['node', '-e', BUILD], parameters: { SUFFIX: '!' } };
  await platform.write('POST', '/v1/environments', {
    metadata: environment,
    runtime: 'node',
    pool: { min: 1 },
    builder,
  });
  const source = makeZip({ 'word.txt': 'built' });
  const first = await platform.deploy(source, { environment });
  const path = `/v1/functions/${first.name}`;
  const log = async (query) =>
    jsonLines((await api('GET', `${path}/build-logs${query}`)).text).map(({ message }) => message);
  expect(await log('?follow=true')).toContain('building built');
  expect((await settled(platform, first)).status).toBe('ready');
  await expectServed(first.path, 'built!');
  expect((await api('GET', `${path}/code`)).bytes.equals(source)).toBe(true);

  const again = await platform.write('PATCH', path, { code: source.toString('base64'), maxQueued: 5 });
  expect((await api('GET', path)).json).toMatchObject({ status: 'ready', liveUid: again.uid });

  const bad = await platform.write('PATCH', path, { code: makeZip({ 'word.txt': 'bad' }).toString('base64') });
  expect(await settled(platform, bad)).toMatchObject({ status: 'failed', liveUid: again.uid });
  expect(await log('')).toContain('building bad');
  expect(await log(`?uid=${first.uid}`)).toContain('building built');
  await expectServed(first.path, 'built!');
});
