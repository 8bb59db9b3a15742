// The folder format-1 holds two stores as commit 32cd8d6 wrote them, what its API answered, and the script for both.
import { expect, test } from '@jest/globals';
import { Etcd3 } from 'etcd3';
import { readdirSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { fileURLToPath } from 'node:url';
import { extract } from 'tar';
import { jsonLines } from '../../support/api.js';
import { makeZip } from '../../support/archives.js';
import { startInstallation } from '../../support/bundle.mjs';
import { saying } from '../../support/calls.js';
import { Etcd } from '../../support/etcd.mjs';
import { testWith } from '../../support/needs.js';
import { untilPrepared } from '../../support/packs.js';
import { expectProblem, Platform } from '../../support/platform.js';
import { eventually } from '../../support/wait.mjs';
import { afterTest, type Flags, tempFolder } from '../storage/drivers.js';

const fixture = (name: string) => fileURLToPath(new URL(`format-1/${name}`, import.meta.url));
/** A timer's `nextRuns` depend on when they are read, so they are left out. */
const readJson = (file: string) =>
  JSON.parse(readFileSync(file, 'utf8'), (key, value) => (key === 'nextRuns' ? undefined : value));

function unpack(store: string): string {
  const cwd = tempFolder();
  extract({ file: fixture(`${store}.tar.gz`), cwd, sync: true });
  return cwd;
}

/** An answer may have gained fields since, but has lost and changed none. */
async function expectOldAnswers(platform: Platform, answers: any) {
  const get = (url: string) => platform.api('GET', `/v1/${url}`);
  for (const [url, json] of Object.entries(answers.json)) {
    expect({ url, json: (await get(url)).json }).toMatchObject({ url, json });
  }
  for (const [url, code] of Object.entries(answers.code)) expect((await get(url)).bytes.toString('base64')).toBe(code);
  expect(jsonLines((await get('functions/built/build-logs')).text)).toMatchObject([
    ...jsonLines(answers.buildLogs),
    { message: expect.stringMatching(/no load pack yet/) },
  ]);
  for (const [name, text] of Object.entries(answers.calls)) expect((await platform.call(`/${name}`)).text).toBe(text);
}

/** `format` reads the store's number, where a second process can. */
async function expectToOpenWhole(store: string, flags: Flags, format?: () => Promise<number>) {
  const answers = readJson(fixture(`${store}-answers.json`));
  const blobs = () => readdirSync(path.join(flags['data-dir'], 'files')).filter((id) => /[0-9a-f-]{36}$/.test(id));
  const installation = await startInstallation({ flags });
  afterTest(() => installation.destroy());
  const platform = new Platform(installation.target);
  const says = async (name: string) => (await platform.call(`/${name}`)).text;

  // The store gains the built-in environments that are new, and nothing else.
  expect((await platform.api('GET', '/v1/environments/go')).json).toMatchObject({ runtime: 'go' });
  await platform.write('DELETE', '/v1/environments/go');
  await expectOldAnswers(platform, answers);
  expect([await says('plain'), await says('pinned')]).toEqual(['second hidden small', 'first hidden small']);
  await untilPrepared(platform, answers.json['functions/built'].metadata);

  // The old records of references and of routes still guard what they name.
  for (const url of ['functions/plain', 'secrets/keys', 'environments/small']) {
    expectProblem(await platform.api('DELETE', `/v1/${url}`), 409, 'in_use');
  }
  const rival = { metadata: { name: 'rival' }, urlpattern: '/plain', function: { name: 'twin' } };
  expect((await platform.api('POST', '/v1/triggers/http', rival)).status).toBe(409);

  // Everything is in `default`, and only an environment that nobody has changed is open to other namespaces.
  const listed = async (path: string) => (await platform.api('GET', `/v1/${path}`)).json;
  expect(await listed('namespaces')).toMatchObject([{ metadata: { name: 'default' }, hosts: [] }]);
  expect(await listed('functions?namespace=*')).toEqual(await listed('functions?namespace=default'));
  expect(await listed('functions/plain/versions')).toMatchObject(Array(2).fill({ metadata: { namespace: 'default' } }));
  expect([await listed('environments/node'), await listed('environments/small')]).toMatchObject([
    { namespaces: ['*'] },
    { namespaces: ['default'] },
  ]);

  // Calls and new load packs have left the store as the previous release reads it. The first change does not.
  if (format) expect(await format()).toBe(1);
  await platform.write('POST', '/v1/functions/plain/rollback');
  expect(await says('plain')).toBe('first hidden small');
  await platform.write('PATCH', '/v1/secrets/keys', { data: { MORE: 'too' } });
  expect((await platform.api('GET', '/v1/secrets/keys')).json.keys.sort()).toEqual(['KEY', 'MORE']);
  const timer = '/v1/triggers/time/tick';
  await platform.write('POST', `${timer}/run`);
  await eventually(async () => {
    const runs = [{ manual: true, outcome: 'succeeded' }, ...answers.json['triggers/time/tick/runs']];
    expect((await platform.api('GET', `${timer}/runs`)).json).toMatchObject(runs);
  });
  if (format) expect(await format()).toBe(2);

  // New code goes into one shared file, beside the old files that each belong to one function.
  const source = saying('same');
  for (const name of ['plain', 'twin']) await platform.write('PATCH', `/v1/functions/${name}`, { source });
  expect(blobs().filter((id) => /^[0-9a-f]{64}-/.test(id))).toHaveLength(1);
  expect([await says('plain'), await says('pinned')]).toEqual(['same', 'first hidden small']);

  await platform.write('DELETE', '/v1/functions/plain?cascade=true');
  expect((await platform.api('GET', '/v1/functions/twin/code')).text).toBe(source);
  for (const name of ['twin', 'built', 'trial', 'script']) {
    await platform.write('DELETE', `/v1/functions/${name}?cascade=true`);
  }
  await eventually(() => expect(blobs()).toEqual([]), { timeoutMs: 5000 });
  for (const url of ['secrets/keys', 'environments/small']) await platform.write('DELETE', `/v1/${url}`);
}

test('an embedded store of format 1 opens whole, serves its functions and takes new writes', () =>
  expectToOpenWhole('lmdb', { 'data-dir': unpack('lmdb') }));

testWith('etcd', 'a store of format 1 on etcd does so too, and keeps its number until the first change', async () => {
  const etcd = await Etcd.create();
  afterTest(() => etcd.destroy());
  const client = new Etcd3({ hosts: etcd.url });
  afterTest(() => client.close());
  const dataDir = unpack('etcd');
  const records: Record<string, string> = readJson(path.join(dataDir, 'etcd.json'));
  for (const [key, value] of Object.entries(records)) await client.put(key).value(value);
  const format = async () => {
    const { format } = (await client.get('/fission/identity').json()) as { format: number };
    // The previous release refuses to change a resource that has a field which it does not know.
    const built: any = await client.get('/fission/current/function/built').json();
    if (format === 1) expect(built.version.resource.metadata).not.toHaveProperty('namespace');
    return format;
  };
  await expectToOpenWhole('etcd', { 'data-dir': dataDir, 'etcd-url': etcd.url }, format);
});

testWith('etcd', 'code that was stored before start scripts were run goes on without its script', async () => {
  const etcd = await Etcd.create();
  afterTest(() => etcd.destroy());
  const client = new Etcd3({ hosts: etcd.url });
  afterTest(() => client.close());
  const installation = await startInstallation({ flags: { 'etcd-url': etcd.url } });
  afterTest(() => installation.destroy());
  const platform = new Platform(installation.target);
  const code = makeZip({
    'package.json': JSON.stringify({ scripts: { start: 'STARTED=yes node index.js' } }),
    'index.js': "require('http').createServer((_, res) => res.end(process.env.STARTED ?? 'no')).listen(3000);",
  });
  const { name, path: url } = await platform.deploy(code);
  for (const [key, value] of Object.entries(await client.getAll().prefix('/fission/').strings())) {
    const asBefore = value.replace('"followsStartScript":true,', '');
    if (asBefore !== value) await client.put(key).value(asBefore);
  }
  const says = async (patch?: object) => {
    if (patch) await platform.write('PATCH', `/v1/functions/${name}`, patch);
    return (await platform.call(url)).text;
  };
  expect([await says(), await says({ env: { A: '1' } }), await says({ code: code.toString('base64') })]).toEqual([
    'no',
    'no',
    'yes',
  ]);
});
