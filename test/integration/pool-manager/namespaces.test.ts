import { afterAll, afterEach, expect, test } from '@jest/globals';
import { existsSync, mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { HEADER } from '../../../src/api/headers.js';
import { jsonLines } from '../../support/api.js';
import { routerMetric, saying } from '../../support/calls.js';
import { expectProblem, uniqueName, usePrivatePlatform } from '../../support/platform.js';
import { makeTempFolder, removeFolder } from '../../support/processes.mjs';
import { eventually } from '../../support/wait.mjs';

const CAP = 4;
const home = makeTempFolder();
writeFileSync(path.join(home, '.npmrc'), `registry=http://registry.test/\ncache=${path.join(home, 'own')}\n`);
const platform = usePrivatePlatform({
  flags: { 'max-processes': CAP, 'max-builds': 1 },
  env: {
    npm_config_userconfig: path.join(home, '.npmrc'),
    npm_config_registry: undefined,
    NPM_CONFIG_REGISTRY: undefined,
  },
});
const cleanUps: (() => Promise<unknown>)[] = [];
afterEach(async () => {
  for (const cleanUp of cleanUps.splice(0).reverse()) await cleanUp();
});
afterAll(() => removeFolder(home));

/** Answers once the file that the query names exists. */
const HELD = `const { existsSync } = require('node:fs');
module.exports = async ({ request }) => {
  while (!existsSync(request.query.until)) await new Promise((resolve) => setTimeout(resolve, 50));
  return 'done';
};`;

async function createTeam(fields: object = {}, namespace = uniqueName('team')) {
  await platform.write('POST', '/v1/namespaces', { metadata: { name: namespace }, ...fields });
  cleanUps.push(() => platform.api('DELETE', `/v1/namespaces/${namespace}`));
  const read = (below: string) =>
    platform.api('GET', `/v1/functions/${below}${below.includes('?') ? '&' : '?'}namespace=${namespace}`);
  const remove = (name: string) => platform.api('DELETE', `/v1/functions/${name}?cascade=true&namespace=${namespace}`);
  return {
    ...{ namespace, read, remove },
    async deploy(name: string, code: string, settings: object = {}) {
      await platform.createFunction(code, { metadata: { name }, ...settings }, `?namespace=${namespace}`);
      const route = { metadata: { name }, urlpattern: `/${name}`, function: { name } };
      await platform.write('POST', `/v1/triggers/http?namespace=${namespace}`, route);
      cleanUps.push(() => remove(name));
    },
    call: (url: string) => platform.call(url, { headers: { host: `${namespace}.localhost` } }),
    untilReady: (name: string, uid = '') => eventually(async () => (await read(name + uid)).json.status === 'ready'),
    untilServing: (name: string, count: number) =>
      eventually(
        async () => (await read(`${name}/instances`)).json.filter(({ state }) => state === 'serving').length === count,
      ),
  };
}

function gate() {
  const file = path.join(home, uniqueName());
  return { query: `?until=${encodeURIComponent(file)}`, open: () => writeFileSync(file, '') };
}

test('functions of one name in two namespaces have their own instances, logs, figures and series', async () => {
  const teams = [await createTeam(), await createTeam()];
  for (const [index, team] of teams.entries()) {
    await team.deploy('api', `module.exports = () => (console.log('${team.namespace}'), '${team.namespace}');`);
    for (let n = 0; n <= index; n++) expect((await team.call('/api')).text).toBe(team.namespace);
  }
  for (const [index, { namespace, read }] of teams.entries()) {
    const calls = index + 1;
    await eventually(async () => expect((await read('api/stats')).json.versions).toMatchObject([{ calls }]));
    expect(jsonLines((await read('api/logs')).text).map(({ message }) => message)).toEqual(
      Array(calls).fill(namespace),
    );
    expect((await read('api/instances')).json).toHaveLength(1);
    const series = `calls_total{function_namespace="${namespace}",function="api",status="2xx"}`;
    expect(await routerMetric(platform.target.routerAdminUrl, series)).toBe(calls);
  }
  const [first] = teams;
  await first.remove('api');
  await first.deploy('api', saying('new'));
  const shown = await Promise.all(['logs', 'instances'].map(async (what) => (await first.read(`api/${what}`)).text));
  expect([...shown, (await first.read('api/stats')).json.versions]).toEqual(['', '[]', []]);
});

test('a full quota refuses a cold call by name, serves it once an instance is idle, and lets a deploy through', async () => {
  const team = await createTeam({ quota: { instances: 1 } });
  await team.deploy('held', HELD);
  await team.deploy('cold', saying('cold'));
  const { query, open } = gate();
  const held = team.call(`/held${query}`);
  await team.untilServing('held', 1);
  const refusal = await team.call('/cold');
  expectProblem(refusal, 503, 'no_capacity');
  expect(refusal.json.detail).toContain('quota.instances');
  expect((await team.read('cold/logs')).text).toContain('quota.instances is 1');

  open();
  expect((await held).text).toBe('done');
  await eventually(async () => (await team.call('/cold')).text === 'cold');
  expect((await team.read('held/instances')).json).toEqual([]);

  const url = `/v1/functions/cold?verify=true&namespace=${team.namespace}`;
  const { uid } = await platform.write('PATCH', url, { source: saying('new'), minInstances: 1 });
  await team.untilReady('cold', `?uid=${uid}`);
  expect((await team.call('/cold')).text).toBe('new');
  await platform.write('PATCH', `/v1/namespaces/${team.namespace}`, { quota: { instances: 0 } });
  await eventually(async () => (await team.read('cold/instances')).json.length === 0);
});

test("one namespace's long calls leave room for another, with no quota set", async () => {
  const [large, small] = [await createTeam(), await createTeam()];
  await large.deploy('api', HELD, { requestsPerInstance: 1 });
  await small.deploy('api', saying('small'));
  const { query, open } = gate();
  const calls = Array.from({ length: 2 * CAP }, () => large.call(`/api${query}`));
  await large.untilServing('api', CAP - 1);
  expect((await small.call('/api')).text).toBe('small');
  open();
  expect((await Promise.all(calls)).map(({ text }) => text)).toEqual(calls.map(() => 'done'));
});

test("a change to an environment's namespaces replaces no instance, and an old version cannot get past it", async () => {
  const team = await createTeam();
  const environment = { name: uniqueName('env') };
  const url = `/v1/environments/${environment.name}`;
  await platform.write('POST', '/v1/environments', {
    metadata: environment,
    runtime: 'node',
    namespaces: [team.namespace],
  });
  cleanUps.push(() => platform.api('DELETE', url));
  await team.deploy('api', saying('old'), { environment });
  const { uid } = (await team.read('api')).json.metadata;
  await team.call('/api');
  const { json: instances } = await team.read('api/instances');
  await platform.write('PATCH', url, { namespaces: ['*'] });
  expect((await platform.api('GET', `${url}/pool`)).json.rolls).toBeUndefined();
  expect((await team.read('api/instances')).json).toEqual(instances);

  await platform.write('PATCH', `/v1/functions/api?namespace=${team.namespace}`, { environment: { name: 'node' } });
  await platform.write('PATCH', url, { namespaces: ['default'] });
  const headers = { [HEADER.version]: uid };
  const invoke = () =>
    platform.api('GET', `/v1/functions/api/invoke?namespace=${team.namespace}`, undefined, { headers });
  await eventually(async () => expect((await invoke()).text).toContain('does not serve'));
});

test("a hanging build holds up no other namespace, and downloads stay in theirs, with the user's registry", async () => {
  const [stuck, team] = [await createTeam(), await createTeam()];
  const shell = (buildCommand: string) => ({ environment: { name: 'shell' }, filename: 'main.sh', buildCommand });
  const leave = 'mkdir -p "$(npm config get cache)"; touch "$(npm config get cache)/private"';
  await stuck.deploy('api', 'true', shell(`${leave}; echo hanging; sleep 600`));
  await eventually(async () => (await stuck.read('api/build-logs')).text.includes('"hanging"'));
  const look =
    'cache=$(npm config get cache); mkdir -p "$cache"; { npm config get registry; echo "$cache"; ls "$cache"; } >found';
  await team.deploy('api', 'cat found', shell(look));
  await team.untilReady('api');
  const caches = path.join(platform.installation.dataDir, 'build-cache');
  const own = path.join(caches, `@${team.namespace}`, 'tree', 'npm_config_cache');
  const found = (await team.call('/api')).text;
  expect(found).toContain(`http://registry.test/\n${own}\n`);
  expect([found.includes('private'), existsSync(path.join(home, 'own'))]).toEqual([false, false]);

  await stuck.remove('api');
  await platform.write('DELETE', `/v1/namespaces/${stuck.namespace}`);
  await eventually(() => expect(readdirSync(caches).sort()).toEqual([`@${team.namespace}`, `api.${team.namespace}`]));

  // The folder stands for a namespace that was deleted while the pool manager was down.
  await platform.installation.poolmgr.stop();
  mkdirSync(path.join(caches, '@deleted'));
  await platform.installation.poolmgr.start();
  await eventually(() => !existsSync(path.join(caches, '@deleted')));
  expect(existsSync(own)).toBe(true);
});
