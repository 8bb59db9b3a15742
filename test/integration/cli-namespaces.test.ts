import { beforeAll, describe, expect, test } from '@jest/globals';
import { readFileSync } from 'node:fs';
import path from 'node:path';
import { replying, useCli } from '../support/cli.js';
import { usePrivatePlatform } from '../support/platform.js';

const platform = usePrivatePlatform({ flags: { token: 'admin-token' } });
const cli = useCli(platform);

const get = async (url: string) => (await platform.api('GET', url)).json;
const names = async (url: string) => (await get(url)).map(({ metadata }) => metadata.name);
const callAt = (host: string, url: string, headers = {}) => platform.call(url, { headers: { host, ...headers } });
const read = (file: string) => readFileSync(path.join(cli.folder, file), 'utf8');
const create = (url: string, name: string, fields = {}) =>
  platform.write('POST', url, { metadata: { name }, ...fields });

async function as(role: string, ...namespaces: string[]) {
  const { token } = await create('/v1/tokens', [role, ...namespaces].join('-'), { role, namespaces });
  return cli.with({ FISSION_TOKEN: token });
}

beforeAll(() => cli.write({ 'hello.js': replying('hello'), 'other.js': replying('other') }));

test('commands work in the namespace that a flag or the variable names, and say so', async () => {
  const { port } = new URL(platform.target.routerUrl);
  expect(await cli.ok('namespace create team --host team.example.com --max-functions 1')).toContain(
    `http://team.example.com:${port}`,
  );
  const deployed = await cli.ok('-n team deploy hello.js --url /hello');
  expect(deployed).toMatch(/^Deployed hello in namespace team /);
  expect(deployed).toContain(`http://team.example.com:${port}/hello`);
  await cli.ok('fn create --name hello --code other.js --url /hello');
  expect((await callAt('team.example.com', '/hello')).text).toBe('hello');
  expect((await platform.call('/hello')).text).toBe('other');

  const inTeam = cli.with({ FISSION_DEFAULT_NAMESPACE: 'team' });
  expect(await inTeam.ok('fn test hello')).toBe('hello');
  expect(await inTeam.ok('fn test hello --fnNamespace default -q namespace=team')).toBe('other');
  expect(await cli.ok('fn list -A')).toMatch(/^NAMESPACE +NAME.*\ndefault +hello.*\nteam +hello/);
  expect(await cli.fails(3, 'fn -n team get absent')).toContain('"fission function list -n team"');
  expect(await cli.fails(3, 'fn list -n taem')).toMatch(/no namespace.* "taem"/);
  expect(await cli.fails(2, 'fn delete hello -n', '')).toContain('not the name of a namespace');
  expect(await cli.fails(2, '-n team fn delete hello -n default')).toContain('Two namespaces');

  expect(await cli.fails(4, 'deploy other.js -n team')).toContain('--max-functions');
  expect(await cli.fails(4, 'ns create rival --host team.example.com')).toContain('Choose another host');
  expect((await cli.run('env create own --runtime node -n team')).stderr).toContain('It serves the namespace team.');
  await cli.ok('env update own --namespaces team,default');
  expect((await get('/v1/environments/own')).namespaces).toEqual(['team', 'default']);
});

test('a deploy keeps guards, and warns when a function becomes open', async () => {
  await create('/v1/secrets', 'keys', { data: { shop: 'a-long-enough-key-of-the-shop' } });
  cli.write({ 'orders.js': replying('orders') });
  expect(await cli.fails(2, 'deploy orders.js --url /orders --api-keys kyes')).toContain('no secret "kyes"');
  expect(await cli.ok('deploy orders.js --url /orders --api-keys keys --rate-limit 100/m --calls hello')).toContain(
    '/orders (API keys from keys; 100/60s by ip)',
  );
  await cli.ok('deploy orders.js --url /orders2 --rate-limit-by subject');
  expect(await get('/v1/triggers/http/orders')).toMatchObject({
    urlpattern: '/orders2',
    auth: { apiKeys: { secret: 'keys' } },
    rateLimit: { requests: 100, perSeconds: 60, by: 'subject' },
  });
  expect((await get('/v1/functions/orders')).calls).toEqual(['hello']);
  expect((await platform.call('/orders2')).status).toBe(401);
  expect(await cli.ok('route list')).toContain('API keys from keys, 100/60s by subject');

  const side = await cli.run('route create side --function orders --url /side');
  expect(side.stderr).toContain('lets anyone call orders at /side, although its route "orders" is guarded');
  await cli.ok('route update orders --no-auth --jwt-issuer http://127.0.0.1:1 --jwt-audience shop');
  expect((await get('/v1/triggers/http/orders')).auth).toEqual({
    jwt: { issuer: 'http://127.0.0.1:1', audience: 'shop' },
  });
  expect((await cli.run('route update orders --no-auth --no-rate-limit')).stderr).toContain('loses its guard');

  // The guard goes first, so it is there even though the code never goes live.
  cli.write({ 'orders.js': 'throw new Error("broken");' });
  await cli.fails(6, 'deploy orders.js --api-keys keys');
  expect((await platform.call('/orders2')).status).toBe(401);
});

describe('one fission.yaml', () => {
  const manifest = ({ zone = 'UTC', auth = 'auth: { apiKeys: { secret: callers } },' } = {}) => `
project: shop
secrets: { stage: [STAGE], callers: }
environments:
  shop-node: { runtime: node, env: { TZ: ${zone} } }
functions:
  api: { source: api.js, environment: shop-node, secrets: [stage], calls: [stock], env: { PLAIN: shown } }
routes:
  api: { urlpattern: /api, ${auth} rateLimit: { requests: 50, perSeconds: 1 }, function: api }
`;
  const stageAt = async (stage: string) =>
    (await callAt(`${stage}.localhost`, '/api', { 'x-api-key': `a-long-enough-key-of-${stage}` })).text;
  const served = async () => (await get('/v1/environments/shop-node')).namespaces;

  beforeAll(async () => {
    for (const stage of ['staging', 'production', 'copy']) {
      await create('/v1/namespaces', stage);
      await create(`/v1/secrets?namespace=${stage}`, 'stage', { data: { STAGE: stage } });
      await create(`/v1/secrets?namespace=${stage}`, 'callers', { data: { web: `a-long-enough-key-of-${stage}` } });
    }
    cli.write({ 'shop/fission.yaml': manifest(), 'shop/api.js': 'module.exports = async () => process.env.STAGE;' });
  });

  test("serves two hosts with their own secrets, by a deployer's token once an admin has made the environment", async () => {
    const ci = await as('deployer', 'staging', 'production');
    expect(await ci.fails(2, 'apply -f shop -n staging')).toContain('an admin has to run "fission apply -n staging"');
    cli.write({ 'base.yaml': manifest().replace(/functions:.*/s, '') });
    await Promise.all(['staging', 'production'].map((stage) => cli.ok(`apply -f base.yaml -n ${stage}`)));
    expect((await served()).toSorted()).toEqual(['production', 'staging']);

    for (const stage of ['staging', 'production']) {
      expect(await ci.ok(`apply -f shop -n ${stage}`)).toContain(`2 created, 1 unchanged in namespace ${stage}.`);
      expect(await stageAt(stage)).toBe(stage);
    }
    cli.write({ 'shop/zone.yaml': manifest({ zone: 'CET' }), 'shop/open.yaml': manifest({ auth: '' }) });
    expect(await ci.fails(2, 'apply -f shop/zone.yaml -n staging')).toContain('differs from the one on the server');
    expect((await ci.run('apply -f shop/open.yaml -n staging --dry-run')).stderr).toContain('loses its guard');
    expect(await ci.fails(5, 'apply -f shop')).toContain('needs the role deployer in the namespace default');

    expect((await ci.run('export by-ci -n staging')).stderr).toContain('Only an admin exports environments');
    expect(read('by-ci/fission.yaml')).not.toContain('environments:');
  });

  test('a viewer cannot export, apply or deploy', async () => {
    const viewer = await as('viewer', 'staging');
    for (const line of ['export by-viewer', 'apply -f shop --dry-run', 'fn update api --timeout 5'])
      expect(await viewer.fails(5, `${line} -n staging`)).toContain('needs the role deployer');
  });

  test('an export of one namespace is applied to another', async () => {
    await cli.ok('export saved -n staging');
    await cli.ok('apply -f saved -n copy');
    expect(await stageAt('copy')).toBe('copy');
    expect((await callAt('copy.localhost', '/api')).status).toBe(401);
    expect((await get('/v1/functions/api?namespace=copy')).calls).toEqual(['stock']);
    expect(await names('/v1/functions?namespace=copy')).toEqual(['api']);
  });

  test('pruning in one namespace leaves the others all that they have', async () => {
    cli.write({ 'empty.yaml': 'project: shop' });
    await (await as('deployer', 'copy')).ok('apply -f empty.yaml --prune -n copy');
    expect(await served()).toContain('copy');
    await cli.ok('apply -f empty.yaml --prune');
    await cli.ok('apply -f empty.yaml --prune -n staging');
    expect(await names('/v1/functions?namespace=staging')).toEqual([]);
    expect((await served()).toSorted()).toEqual(['copy', 'production']);
    expect(await stageAt('production')).toBe('production');
  });

  test('export -A and apply -A bring back a namespace with its hosts, quota and functions', async () => {
    await cli.ok('export -A backup');
    for (const url of ['functions/hello?cascade=true&namespace=team', 'namespaces/team', 'environments/own'])
      await platform.write('DELETE', `/v1/${url}`);
    await cli.ok('apply -A -f backup');
    expect((await callAt('team.example.com', '/hello')).text).toBe('hello');
    expect((await get('/v1/namespaces/team')).quota).toEqual({ functions: 1 });
    expect((await get('/v1/environments/own')).namespaces).toEqual(['team', 'default']);
  });
});
