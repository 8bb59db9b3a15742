import { expect, test } from '@jest/globals';
import { saying } from '../support/calls.js';
import { expectText, replying, useCli } from '../support/cli.js';
import { ownEnvironment, untilInstances } from '../support/instances.js';
import { failures, steadyLoad, times } from '../support/load.js';
import { expectProblem, uniqueName, useSharedPlatform } from '../support/platform.js';
import { eventually } from '../support/wait.mjs';

const platform = useSharedPlatform();
const cli = useCli(platform);

const read = async (path) => (await platform.api('GET', path)).json;
const own = (name: string) => (platform.adopt(`/v1/functions/${name}`), name);

test('a project cannot take over what another has, unless it adopts it', async () => {
  const name = own(uniqueName('orders'));
  const [production, staging] = [uniqueName('production'), uniqueName('staging')];
  for (const project of [production, staging]) {
    cli.write({
      [`${project}/a.js`]: replying(project),
      [`${project}/fission.yaml`]: `project: ${project}
functions: { ${own(`${project}-first`)}: { source: a.js }, ${name}: { source: a.js } }
routes: { ${name}: { urlpattern: /${name}, function: ${name} } }`,
    });
  }
  await cli.ok(`apply -f ${production}`);
  expect(await cli.fails(4, `apply -f ${staging}`)).toContain(
    `function "${name}" belongs to the project "${production}"`,
  );
  expect((await platform.api('GET', `/v1/functions/${staging}-first`)).status).toBe(404);
  await expectText(platform, `/${name}`, production);

  await cli.ok(`apply -f ${staging} --adopt`);
  await expectText(platform, `/${name}`, staging);
  await cli.fails(4, `apply -f ${production}`);
});

test('two apps whose files have one name become two functions, and each is found again', async () => {
  const [file, a, b] = [own(uniqueName('index')), uniqueName('a'), uniqueName('b')];
  own(`${b}-${file}`);
  const deploy = (app, text, flags = '') => {
    cli.write({ [`${app}/src/${file}.js`]: replying(text) });
    return cli.ok(`deploy ${app}/src/${file}.js ${flags}`);
  };
  await deploy(a, 'a', `--url /${a}`);
  cli.write({ [`${b}/src/${file}.js`]: replying('b') });
  expect(await cli.fails(4, `deploy ${b}/src/${file}.js`)).toContain(`--name ${file}`);
  expect(await deploy(b, 'b', `--url /${b}`)).toContain(`Deployed ${b}-${file}`);
  await deploy(b, 'b2');
  await expectText(platform, `/${b}`, 'b2');
  await expectText(platform, `/${a}`, 'a');
  expect(await deploy('third', 'c', `--url /${a}/c --method POST`)).toContain(`Deployed ${own(`third-${file}`)}`);
  await deploy('moved', 'a2', `--url /${a}`);
  await expectText(platform, `/${a}`, 'a2');
});

test('every clone of a repository deploys the same function', async () => {
  const name = own(uniqueName('api'));
  const urls = {
    laptop: 'git@example.com:team/shop.git',
    runner: 'https://example.com/team/shop',
    other: '/srv/blog.git',
  };
  for (const [clone, url] of Object.entries(urls)) {
    cli.write({
      [`${clone}/.git/config`]: `[remote "origin"]\n\turl = ${url}\n`,
      [`${clone}/${name}/index.js`]: replying(clone),
    });
  }
  await cli.ok(`deploy laptop/${name} --url /${name}`);
  await cli.ok(`deploy runner/${name}`);
  await cli.fails(4, `deploy other/${name}`);
  await expectText(platform, `/${name}`, 'runner');
});

test('a function of unknown origin is not moved to another URL by a default name', async () => {
  const { name, path } = await platform.deploy(saying('old'));
  cli.write({ [`${name}.js`]: replying('new') });
  await cli.fails(4, `deploy ${name}.js --url /${name}-other`);
  await cli.ok(`deploy ${name}.js`);
  await expectText(platform, path, 'new');
});

test('a cascade takes one backend out of a split route, and deletes a route that has no other', async () => {
  const [kept, gone] = [await platform.createFunction(saying('kept')), await platform.createFunction(saying('gone'))];
  const split = (weights) => ({
    function: undefined,
    backends: [kept, gone].map(({ name }, index) => ({ function: { name }, weight: weights[index] })),
  });
  const shared = await platform.createRoute(`/${kept.name}`, '', split([100, 0]));
  const alone = await platform.createRoute(`/${gone.name}`, '', split([0, 100]));
  await platform.write('DELETE', `/v1/functions/${gone.name}?cascade=true`);
  expect((await read(`/v1/triggers/http/${shared.name}`)).backends).toEqual([
    { function: { name: kept.name }, weight: 100 },
  ]);
  expect((await platform.call(`/${kept.name}`)).text).toBe('kept');
  expectProblem(await platform.api('GET', `/v1/triggers/http/${alone.name}`), 404, 'not_found');
});

const PICKY = `if (!process.env.KEY.startsWith('sk-')) throw new Error('KEY is malformed');
module.exports = () => process.env.KEY;`;

async function withSecret(fields = {}) {
  const secret = uniqueName('secret');
  await platform.write('POST', '/v1/secrets', { metadata: { name: secret }, data: { KEY: 'sk-1' } });
  return { secret, ...(await platform.deploy(PICKY, { secrets: [secret], ...fields })) };
}

test('a value that a function rejects is not stored, unless that is forced', async () => {
  const { secret, name, path } = await withSecret();
  const error = await cli.fails(6, `secret update ${secret} --from-literal KEY=oops`);
  expect(error).toMatch(new RegExp(`"${name}" does not load.*KEY is malformed[^]*--force`));
  const put = await platform.api('PUT', `/v1/secrets/${secret}?verify=true`, { data: { KEY: 'oops' } });
  expectProblem(put, 502, 'function_load_failed');
  await expectText(platform, path, 'sk-1');

  await cli.ok(`secret update ${secret} --from-literal KEY=sk-2`);
  await expectText(platform, path, 'sk-2');
  await untilInstances(platform, name, 1);
  const { uid } = (await read(`/v1/secrets/${secret}`)).metadata;
  await cli.ok(`secret update ${secret} --from-literal KEY=oops --force`);
  expect((await read(`/v1/secrets/${secret}`)).metadata.uid).not.toBe(uid);
});

test('a rollback to a version that can no longer load does not go live', async () => {
  const { secret, name, path } = await withSecret();
  await platform.write('PATCH', `/v1/functions/${name}`, { source: saying('lenient') });
  await cli.ok(`secret update ${secret} --from-literal KEY=other`);
  expect(await cli.fails(6, `fn rollback ${name}`)).toContain('KEY is malformed');
  await expectText(platform, path, 'lenient');
});

test('env update waits for its instances, and names those that cannot be replaced', async () => {
  const environment = await ownEnvironment(platform, { env: { KEY: 'sk-1' } });
  const { name, path } = await platform.deploy(PICKY, { environment });
  await expectText(platform, path, 'sk-1');
  await cli.ok(`env update ${environment.name} --var KEY=sk-2`);
  const [{ id }] = (await platform.instances(name)).filter(({ state }) => state === 'serving');
  await expectText(platform, path, 'sk-2');
  const error = await cli.fails(6, `env update ${environment.name} --var KEY=oops`);
  expect(error).toMatch(new RegExp(`${name} \\(${id}\\): .*KEY is malformed`));
  await expectText(platform, path, 'sk-2');
});

test('a URL that passes from one route to another is served all the while', async () => {
  const project = uniqueName('swap');
  const [a, b] = [await platform.createFunction(saying('a')), await platform.createFunction(saying('b'))];
  const apply = (routes: Record<string, [string, { name: string }]>) => {
    const lines = Object.entries(routes).map(
      ([route, [url, { name }]]) => `  ${project}-${route}: { urlpattern: /${project}/${url}, function: ${name} }`,
    );
    cli.write({ [`${project}.yaml`]: `project: ${project}\nroutes:\n${lines.join('\n')}` });
    return cli.ok(`apply -f ${project}.yaml --prune`);
  };
  await apply({ one: ['x', a], two: ['y', b] });
  await expectText(platform, `/${project}/x`, 'a');
  await expectText(platform, `/${project}/y`, 'b');
  const loads = ['x', 'y'].map((url) => steadyLoad(() => platform.call(`/${project}/${url}`), 3, 0));
  try {
    await apply({ one: ['y', a], two: ['x', b] });
    await expectText(platform, `/${project}/x`, 'b');
    await apply({ one: ['z', a], two: ['y', b], three: ['x', a] });
    await apply({ renamed: ['x', b], two: ['y', b] });
    await expectText(platform, `/${project}/x`, 'b');
  } finally {
    for (const load of loads) expect(failures(await load.stop())).toEqual([]);
  }
  const names = (await read('/v1/triggers/http')).map(({ metadata }) => metadata.name);
  expect(names.filter((name) => name.startsWith(project))).toEqual([`${project}-renamed`, `${project}-two`]);
});

test('first deploys of one thing at once all succeed, and so do first applies', async () => {
  const [deployed, applied] = [own(uniqueName('race')), own(uniqueName('race'))];
  cli.write({
    [`${deployed}.js`]: replying('ok'),
    'race.yaml': `project: ${applied}
functions: { ${applied}: { source: ${deployed}.js } }
routes: { ${applied}: { urlpattern: /${applied}, function: ${applied} } }`,
  });
  await times(3, () => cli.ok(`deploy ${deployed}.js --url /${deployed}`));
  await times(3, () => cli.ok('apply -f race.yaml'));
  for (const name of [deployed, applied]) await expectText(platform, `/${name}`, 'ok');
});

test('what Git ignores stays out and is named, but for build output and what is asked back', async () => {
  const name = own(uniqueName('app'));
  const list = "require('fs').readdirSync('.', { recursive: true }).filter((file) => /\\.|_/.test(file)).sort()";
  cli.write({
    'repo/.git/HEAD': '',
    'repo/.gitignore': '\uFEFFgcp-key.json\r\ndist\r\n',
    'repo/app/.gitignore': 'id_rsa\n.envrc\ngenerated/\n*.pem\n!public.pem\n',
    'repo/app/.fissionignore': '!generated/\n',
    'repo/app/package.json': '{ "main": "dist/server/main.js" }',
    'repo/app/dist/server/main.js': `module.exports = () => ${list};`,
    ...Object.fromEntries(
      [
        'id_rsa',
        'gcp-key.json',
        '.envrc',
        'tls/key.pem',
        'tls/public.pem',
        'dist/page.html',
        'dist/gcp-key.json',
        'generated/a.txt',
      ].map((file) => [`repo/app/${file}`, 'x']),
    ),
  });
  const { code, stderr } = await cli.run(`deploy repo/app --name ${name} --url /${name}`);
  expect({ code, stderr }).toEqual({
    code: 0,
    stderr: expect.stringContaining('.envrc, dist/gcp-key.json, gcp-key.json, id_rsa, tls/key.pem.'),
  });
  await eventually(async () =>
    expect((await platform.call(`/${name}`)).json).toEqual([
      ...['.gitignore', 'dist/page.html', 'dist/server/main.js', 'generated/a.txt', 'package.json', 'tls/public.pem'],
    ]),
  );
});
