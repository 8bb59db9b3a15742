import { expect, it } from '@jest/globals';
import { type Files, makeTar, makeTarGz, makeZip } from '../support/archives.js';
import { expectProblem, uniqueName, useSharedPlatform } from '../support/platform.js';

const platform = useSharedPlatform();

const INDEX = 'module.exports = async () => require("./lib/word.js");';
const WORD = 'module.exports = "word";';

it.each<[string, Buffer, object?]>([
  [
    'a zip from Finder',
    makeZip({ 'my fn/': '', 'my fn/index.js': INDEX, 'my fn/lib/word.js': WORD, '__MACOSX/my fn/._index.js': '\0' }),
  ],
  ['a zip from Windows', makeZip({ 'fn\\index.js': INDEX, 'fn\\lib\\word.js': WORD }, { windows: true })],
  [
    'a tar.gz with a link',
    makeTarGz({ './': '', './index.js': INDEX, './real/word.js': WORD, './lib': { symlink: 'real' } }),
  ],
  [
    'a top folder that the entrypoint names',
    makeZip({ 'src/a.js': INDEX, 'src/lib/word.js': WORD }),
    { entrypoint: 'src/a' },
  ],
])('serves %s, and gives back the bytes as they were sent', async (_, archive, fields = {}) => {
  const { name, path } = await platform.deploy(archive, fields);
  expect(await platform.call(path)).toMatchObject({ status: 200, text: 'word' });
  expect((await platform.api('GET', `/v1/functions/${name}/code`)).bytes.equals(archive)).toBe(true);
});

async function upload(archive: Buffer) {
  const name = uniqueName();
  const body = { metadata: { name }, environment: { name: 'node' }, code: archive.toString('base64') };
  const reply = await platform.api('POST', '/v1/functions', body);
  expectProblem(await platform.api('GET', `/v1/functions/${name}`), 404, 'not_found');
  return reply;
}

const outsideEntry: Files = { 'index.js': INDEX, '../outside.js': 'x' };
const outsideLink: Files = { 'index.js': INDEX, link: { symlink: '../outside' } };

it.each<[RegExp, Buffer]>([
  [/outside\.js.*outside/, makeZip(outsideEntry)],
  [/outside\.js.*outside/, makeTarGz(outsideEntry)],
  [/link.*outside/, makeZip(outsideLink)],
  [/link.*outside/, makeTarGz(outsideLink)],
  [/not a readable zip/, makeZip({ 'index.js': INDEX }).subarray(0, 60)],
  [/uncompressed tar/, makeTar({ 'index.js': INDEX })],
])('refuses an archive with %s, and stores nothing', async (message, archive) => {
  const reply = await upload(archive);
  expectProblem(reply, 400, 'invalid_argument');
  expect(reply.json.errors).toEqual([{ field: 'code', message: expect.stringMatching(message) }]);
});

it('refuses an archive that unpacks past the limit', async () => {
  expectProblem(await upload(makeZip({ big: { content: 'x', zip: { size: 2 ** 31 } } })), 413, 'payload_too_large');
});
