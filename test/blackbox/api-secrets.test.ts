import { expect, test } from '@jest/globals';
import { expectInvalid, openWatch } from '../support/api.js';
import { uniqueName, useSharedPlatform } from '../support/platform.js';
import { eventually } from '../support/wait.mjs';

const platform = useSharedPlatform();
const api = platform.api.bind(platform);

async function createSecret(data: object) {
  return (await platform.write('POST', '/v1/secrets', { metadata: { name: uniqueName('secret') }, data })).name;
}

test('secrets reach a function as variables: a later one wins, then env', async () => {
  const secrets = [await createSecret({ A: '1', B: '1', C: '1', D: '1' }), await createSecret({ B: '2', C: '2' })];
  const source = `module.exports = async () => [...'ABCDE'].map((key) => process.env[key] ?? '-').join('');`;
  const { path } = await platform.deploy(source, { secrets, env: { C: '3' } });
  expect((await platform.call(path)).text).toBe('1231-');

  await platform.write('PUT', `/v1/secrets/${secrets[0]}`, { metadata: { labels: { kept: 'values' } } });
  await platform.write('PATCH', `/v1/secrets/${secrets[0]}`, { data: { D: null, E: '4' } });
  await eventually(async () => expect((await platform.call(path)).text).toBe('123-4'));
});

test('no answer, error or event holds a value, and no old version is kept', async () => {
  const value = uniqueName('hush');
  const watch = await openWatch(platform, '');
  const name = await createSecret({ B: value, A: value });
  const path = `/v1/secrets/${name}`;
  const { uid } = (await api('GET', path)).json.metadata;
  const malformed = { body: `{"data": {"A": ${value}}}`, headers: { 'content-type': 'application/json' } };
  const replies = [
    await api('PATCH', path, { data: { C: value } }),
    await api('GET', path),
    await api('GET', `${path}?uid=${uid}`),
    await api('GET', '/v1/secrets'),
    await api('POST', `${path}/rollback`, { uid }),
    await api('PATCH', path, { data: { $value: value } }),
    await api('PATCH', path, { data: value }),
    await api('PUT', path, undefined, malformed),
    await api('DELETE', path),
  ];
  expect(replies.map(({ status }) => status)).toEqual([200, 200, 404, 200, 400, 400, 400, 400, 204]);
  expect(replies[1].json).toEqual({ metadata: expect.anything(), keys: ['A', 'B', 'C'] });
  await eventually(() => watch.events.filter((event) => event.name === name).length === 3).finally(watch.close);
  expect(JSON.stringify([replies.map(({ text }) => text), watch.events])).not.toContain(value);
  expectInvalid(await api('POST', '/v1/secrets', { metadata: { name } }), 'data');
});
