import { describe, expect, test } from '@jest/globals';
import { randomBytes } from 'node:crypto';
import { parse } from 'yaml';
import { replying, useCli } from '../support/cli.js';
import { uniqueName, usePrivatePlatform } from '../support/platform.js';
import { freePorts } from '../support/processes.mjs';
import { eventually } from '../support/wait.mjs';

const platform = usePrivatePlatform({ flags: { token: 'cli-token', 'max-upload-bytes': '1MiB' } });
const cli = useCli(platform);
const stranger = useCli(platform, { FISSION_TOKEN: 'wrong' });
const strict = useCli(platform, { NODE_OPTIONS: '--import ./register.mjs' });

const read = async (path) => (await platform.api('GET', path)).json;

describe('functions', () => {
  test('update, versions, a test of an old version, rollback and delete', async () => {
    const { name, uid, path } = await platform.deploy(replying('one'), { env: { A: '1', B: '2' } });
    cli.write({ 'two.js': replying('two') });
    await cli.ok(`fn update ${name} --code two.js --requestsperpod 5 --unset env.A`);
    expect(parse(await cli.ok(`fn get ${name} -o yaml`))).toMatchObject({ requestsPerInstance: 5, env: { B: '2' } });
    expect((await read(`/v1/functions/${name}`)).env).toEqual({ B: '2' });
    expect(await cli.ok(`fn versions ${name}`)).toMatch(new RegExp(`${uid.slice(0, 8)} .* ready .*\n.* live `));
    expect(await cli.ok(`fn test ${name} --uid ${uid.slice(0, 8)}`)).toBe('one');

    await cli.ok(`fn rollback ${name}`);
    expect((await platform.call(path)).text).toBe('one');
    expect(await cli.ok(`fn instances ${name}`)).toMatch(/serving +pid \d+/);
    expect(await cli.fails(4, `fn delete ${name}`)).toContain('--cascade');
    await cli.ok(`fn delete ${name} --cascade`);
    expect(await cli.fails(3, `fn get ${name}`)).toContain('"fission function list"');
  });

  test('a test call passes bytes both ways unchanged', async () => {
    const { name } = await platform.createFunction('module.exports = async ({ request }) => request.rawBody;');
    const bytes = Buffer.from(Array.from({ length: 256 }, (_, byte) => byte));
    cli.write({ 'body.bin': bytes });
    expect((await cli.run(`fn test ${name} --body @body.bin`)).bytes.equals(bytes)).toBe(true);
  });

  test("a function's errors and log cannot drive the terminal", async () => {
    const evil = JSON.stringify('a\u001b]0;title\u0007\u001b[2J\u009b1m\rb');
    const { name } = await platform.createFunction(
      `module.exports = async () => {\n console.log(${evil});\n throw new Error(${evil});\n};`,
      { filename: 'evil.js', env: { NOTE: JSON.parse(evil) } },
    );
    const follower = cli.start(`fn logs -f ${name}`);
    const error = await cli.fails(6, `fn test ${name}`);
    expect(error).toContain('evil.js:3');
    await eventually(() => expect(follower.output).toContain('evil.js:3'));
    const json = await cli.ok(`fn get ${name} -o json`);
    expect(JSON.parse(json).env.NOTE).toBe(JSON.parse(evil));
    for (const text of [error, follower.output, json, await cli.ok(`fn get ${name}`)]) {
      expect(text).not.toMatch(/[^\P{Cc}\n\t]/u);
    }
  });

  test('--no-build keeps node_modules, and later deploys remember it', async () => {
    const name = uniqueName();
    cli.write({
      'vendored/package.json': '{ "dependencies": { "left": "file:nowhere" } }',
      'vendored/node_modules/left/index.js': 'module.exports = "vendored";',
      'vendored/index.js': 'module.exports = async () => require("left");',
    });
    await cli.ok(`deploy vendored --name ${name} --no-build`);
    expect(await cli.ok(`fn test ${name}`)).toBe('vendored');
    expect(await cli.ok(`deploy vendored --name ${name}`)).toContain('is unchanged');
  });

  test.each(['deploy', 'fn create --code'])('%s forgets the flags of a first attempt that failed', async (command) => {
    const name = uniqueName();
    cli.write({ 'retry.ts': 'export default (): string => "fine";' });
    await cli.fails(6, `${command} retry.ts --name ${name} --entrypoint wrong --no-build`);
    await cli.ok(`${command} retry.ts --name ${name}`);
  });

  test('a missing package and a change of language come with advice', async () => {
    const { name } = await platform.createFunction(replying('node'));
    cli.write({ 'needy.js': 'require("absent");', 'other.py': 'def main(): pass', 'lost.js': 'require("./absent");' });
    expect(await cli.fails(6, `deploy needy.js --name ${name}`)).toContain('package.json');
    expect(await cli.fails(6, `deploy lost.js --name ${name}`)).not.toContain('package.json');
    expect(await cli.fails(6, `deploy other.py --name ${name}`)).toContain('--env python');
  });

  test('a failed build shows its log once, with file and line', async () => {
    cli.write({ 'typo.ts': 'const a: number = 1;\nconst b: = 2;\n' });
    expect((await cli.fails(6, 'deploy typo.ts')).match(/typo\.ts:2/g)).toHaveLength(1);
    expect(await cli.ok('fn logs typo --build')).toContain('typo.ts:2');
  });
});

test('a route takes weights, a pinned version and CORS, and gives them up again', async () => {
  const [a, b] = [await platform.createFunction(replying('a')), await platform.createFunction(replying('b'))];
  const targets = `--function ${a.name}@${a.uid.slice(0, 8)} --weight 90 --function ${b.name} --weight 10`;
  await cli.ok(`route create split --url /split ${targets} --cors https://a.example --cors-max-age 5m`);
  expect(await read('/v1/triggers/http/split')).toMatchObject({
    methods: ['GET'],
    cors: { origins: ['https://a.example'], maxAgeSeconds: 300 },
    backends: [
      { function: { name: a.name, uid: a.uid }, weight: 90 },
      { function: { name: b.name }, weight: 10 },
    ],
  });
  expect(await cli.ok(`route list --function ${b.name}`)).toMatch(
    new RegExp(`^NAME .*\nsplit +GET +/split .*${b.name}=10 .*\n$`),
  );

  await cli.ok(`route update split --function ${b.name} --method any --no-cors`);
  expect((await platform.call('/split', { method: 'PUT' })).text).toBe('b');
  expect(await read('/v1/triggers/http/split')).not.toHaveProperty('cors');
});

test('a secret is changed key by key, and never shown', async () => {
  cli.write({ 'keys.env': '\ufeff# keys\r\nA="one two"\r\nB=gone\r\n', 'token.txt': 'from-file\r\n' });
  await cli.ok('secret create keys --env-file keys.env');
  await cli.ok('secret update keys --from-file C=token.txt --remove B');
  const code = 'module.exports = async () => [process.env.A, process.env.B, process.env.C];';
  const { path } = await platform.deploy(code, { secrets: ['keys'] });
  expect((await platform.call(path)).json).toEqual(['one two', null, 'from-file']);
  expect(await cli.ok('secret list')).toMatch(/keys +A,C /);
  expect(await cli.fails(2, 'secret update keys --from-literal hunter2')).not.toContain('hunter2');
});

test('the NODE_OPTIONS in a --var-file is not applied to the command', async () => {
  cli.write({ 'options.env': 'NODE_OPTIONS=--require ./absent.js' });
  await cli.ok('secret create options --var-file options.env');
  expect((await read('/v1/secrets/options')).keys).toEqual(['NODE_OPTIONS']);
});

test('a timer is created, run by hand and suspended', async () => {
  const code = 'module.exports = async ({ request }) => ({ status: Number(request.rawBody.toString()) });';
  const { name } = await platform.createFunction(code);
  expect(await cli.ok(`timer create yearly --function ${name} --body 200 --cron`, '0 0 1 7 *')).toMatch(
    /Next run: \d{4}-07-01/,
  );
  expect(await cli.ok('timer run yearly')).toMatch(/^Ran yearly: 200/);
  expect(await cli.ok('timer update yearly --body 503 --suspend')).toContain('suspended');
  expect(await cli.fails(6, 'timer run yearly')).toContain('503');
  expect(await cli.ok('timer runs yearly')).toMatch(/failed +503[^]*succeeded +200/);
});

test('deploy --canary rolls a bad version back, and then promotes a good one', async () => {
  const { name, path } = await platform.deploy(replying('old'));
  cli.write({ 'bad.js': 'module.exports = async () => ({ status: 500 });', 'good.js': replying('good') });
  const underLoad = async (file) => {
    const deploy = cli.start(`deploy ${file} --name ${name} --canary --step-percent 50 --interval 1 --min-calls 3`);
    await eventually(async () => (await platform.call(path)) && !deploy.running, { intervalMs: 20 });
    return { code: await deploy.exited, output: deploy.output };
  };
  expect(await underLoad('bad.js')).toEqual({ code: 6, output: expect.stringContaining('was rolled back') });
  expect((await platform.call(path)).text).toBe('old');
  expect(await underLoad('good.js')).toEqual({ code: 0, output: expect.stringMatching(/50% of calls[^]*Promoted/) });
  expect((await platform.call(path)).text).toBe('good');

  await cli.ok(`deploy bad.js --name ${name} --canary --no-wait`);
  expect(await cli.fails(4, `deploy bad.js --name ${name} --canary`)).toContain('is under way');
  await cli.ok(`canary delete ${name}`);
});

test('deploying the live code again stops the canary that would replace it', async () => {
  const name = uniqueName();
  cli.write({ 'kept.js': replying('kept'), 'regretted.js': replying('regretted') });
  await cli.ok(`deploy kept.js --name ${name}`);
  await cli.ok(`deploy regretted.js --name ${name} --canary --no-wait`);
  expect(await cli.ok(`deploy kept.js --name ${name} --canary`)).toContain('Deployed');
  await eventually(async () => expect((await read(`/v1/canaries/${name}`)).status.state).toBe('rolled_back'));
  expect(await cli.ok(`deploy kept.js --name ${name}`)).toContain('is unchanged');
});

test('errors have their exit code, and say what to do next', async () => {
  cli.write({ 'fine.js': replying('fine'), 'notes.txt': 'text', 'large/index.js': randomBytes(8 * 2 ** 20) });
  const [port] = await freePorts(1);
  expect(await cli.fails(5, `fn list --server 127.0.0.1:${port}`)).toContain('fission-bundle');
  expect(await stranger.fails(5, 'fn list')).toContain('FISSION_TOKEN');
  expect(await cli.fails(2, 'deploy nothing.js')).toContain('nothing.js does not exist');
  expect(await cli.fails(2, 'deploy notes.txt')).toContain('--env');
  expect(await cli.fails(2, 'deploy fine.js --env ruby')).toContain('"fission environment list"');
  expect(await cli.fails(2, 'deploy fine.js --requestsperpod 0')).toContain('--requests: ');
  expect(await cli.fails(2, 'deploy fine.js --ulr /x')).toContain('Did you mean --url');
  expect(await cli.fails(2, 'deploy large')).toMatch(/1 ?MiB|1048576/);
});

test('slips are named: the router as the server, a file as the export, and a field that is not there', async () => {
  const { name, trigger } = await platform.deploy(replying('fine'));
  cli.write({ taken: 'text' });
  expect((await cli.run(`fn list --server ${platform.target.routerUrl}`)).stderr).toContain("the router's");
  expect(await cli.fails(2, 'export taken')).toContain('taken is a file');
  expect((await cli.run(`fn update ${name} --unset timeout`)).stderr).toContain('"timeout" is not set');
  expect((await cli.run(`route update ${trigger} --unset hots`)).stderr).toContain('"hots" is not set');
  expect((await cli.run(`fn update ${name} --unset timeoutSeconds`)).stderr).toBe('');
});

test('help loads no package but commander', async () => {
  const hook = `export const resolve = (name, context, next) => {
    if (!/^(node:|file:|\\.|commander$)/.test(name)) throw new Error('loaded ' + name);
    return next(name, context);
  };`;
  strict.write({
    'hook.mjs': hook,
    'register.mjs': `(await import('node:module')).register('./hook.mjs', import.meta.url);`,
  });
  // Every command that the line mentions is loaded.
  expect(await strict.ok('--help deploy dev apply export fn route timer env secret canary')).toContain('Exit codes');
  expect(await strict.fails(1, 'fn list')).toContain('loaded ');
});
