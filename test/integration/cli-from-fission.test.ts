import { describe, expect, test } from '@jest/globals';
import { hash } from 'node:crypto';
import { chmodSync, existsSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { makeWheel, makeZip } from '../support/archives.js';
import { replying, useCli } from '../support/cli.js';
import {
  deploymentConfig,
  environment,
  functionSpecs,
  route,
  specFile,
  timer,
  weights,
} from '../support/fission-specs.js';
import { testWith } from '../support/needs.js';
import { usePrivatePlatform } from '../support/platform.js';

const platform = usePrivatePlatform();
const cli = useCli(platform);
const offline = useCli();

const text = async (url: string, options = {}) => (await platform.call(url, options)).text;
const read = async (url: string) => (await platform.api('GET', url)).json;

const ECHO = `module.exports = async ({ request }) => ({
  status: 200,
  body: [request.method, request.url, request.headers['x-fission-params-id'], process.env.GREETING].join('|'),
});`;
/** Fission's scripts end by copying to a folder that does not exist yet. */
const script = (step: string) => `#!/bin/sh\nset -e\n${step}\ncp -r "$SRC_PKG" "$DEPLOY_PKG"\n`;

describe('import', () => {
  test('Node specs serve the same URLs', async () => {
    const container = { env: [{ name: 'GREETING', value: '${HOME} “1.10”' }] };
    const literal = Buffer.from(replying('inline')).toString('base64');
    cli.write({
      'js/echo.js': ECHO,
      'js/api/main.js': 'exports.run = async () => ({ status: 200, body: require("./word") + process.env.KEY });',
      'js/shared/word.js': 'module.exports = "joined ";',
      'js/specs/fission-deployment-config.yaml': specFile(deploymentConfig('js')),
      'js/specs/env.yaml': specFile(
        environment('nodejs', '', { poolsize: 1, runtime: { image: 'fission/node-env', container } }),
      ),
      'js/specs/functions.yaml': specFile(
        ...functionSpecs('echo', { environment: 'nodejs', include: ['echo.js'] }),
        ...functionSpecs('inline', { environment: 'nodejs', pkg: { deployment: { type: 'literal', literal } } }),
        ...functionSpecs('joined', {
          ...{ environment: 'nodejs', include: ['api/*', 'shared/*'], build: true, entrypoint: 'main.run' },
          spec: { secrets: [{ name: 'keys', namespace: '' }] },
        }),
      ),
      'js/specs/triggers.yaml': specFile(
        route('item', 'echo', '/items/{id:[0-9]+}', { methods: ['GET', 'PUT'] }),
        route('below', 'echo', '', { prefix: '/below' }),
        route('kept', 'echo', '', { prefix: '/kept/', keepPrefix: true }),
        route('hosted', 'inline', '/items/{id:[0-9]+}', { host: 'shop.example' }),
        route('split', '', '/split', weights({ inline: 50, joined: 50 })),
        timer('nightly', 'inline', '30 0 3 * * *'),
      ),
    });
    const { stdout, stderr } = await cli.run('import js/specs/');
    expect(stdout).toContain('Wrote js/specs/fission.yaml: 1 environment, 3 functions, 5 routes, 1 timer');
    expect(stdout).toContain('Function joined: gets the secret keys as variables');
    expect(stderr).toContain('fission secret create keys');
    await cli.ok('secret create keys --from-literal KEY=k');
    await cli.ok('apply -f js/specs');

    expect(await text('/items/7', { method: 'PUT' })).toBe('PUT|/items/7|7|${HOME} “1.10”');
    expect((await platform.call('/items/x')).status).toBe(404);
    expect((await platform.call('/items/7', { method: 'POST' })).status).toBe(405);
    expect(await text('/items/7', { headers: { host: 'shop.example' } })).toBe('inline');
    expect(await text('/below/a?b=1')).toContain('GET|/a?b=1|');
    expect(await text('/kept/a')).toContain('GET|/kept/a|');
    expect([await text('/split'), await text('/split')].sort()).toEqual(['inline', 'joined k']);
    expect((await read('/v1/triggers/time/nightly')).nextRuns[0]).toContain('T03:00:30');
  });

  testWith('python', 'Python specs serve the same URLs, with their packages and their build script', async () => {
    const wheel = makeWheel('greeting', 'WORD = "wheel"');
    const builder = { image: 'ghcr.io/fission/python-builder', command: 'build' };
    const python = { environment: 'python', build: true };
    cli.write({
      'py/one.py': 'def greet():\n    return "one"\n',
      'py/store/__init__.py': '',
      'py/store/tax.py': 'RATE = "19"\n',
      'py/store/web.py': 'from store.tax import RATE\n\ndef main():\n    return RATE\n',
      'py/built/user.py': 'import greeting, made\n\ndef main():\n    return greeting.WORD + made.WORD\n',
      'py/built/requirements.txt': `--no-index\n./${wheel.filename}\n`,
      [`py/built/${wheel.filename}`]: wheel.bytes,
      'py/built/build.sh': script(`echo 'WORD = " and script"' > "$SRC_PKG/made.py"`),
      'py/specs/all.yaml': specFile(
        environment('python', 'ghcr.io/fission/python-env', { builder }),
        ...functionSpecs('one', { environment: 'python', include: ['one.py'], entrypoint: 'one.greet' }),
        ...functionSpecs('store', { ...python, include: ['store'], entrypoint: 'store.web.main' }),
        ...functionSpecs('built', {
          ...python,
          include: ['built/*'],
          entrypoint: 'user.main',
          pkg: { buildcmd: './build.sh' },
        }),
        ...['one', 'store', 'built'].map((name) => route(name, name, `/py/${name}`)),
      ),
    });
    chmodSync(path.join(cli.folder, 'py/built/build.sh'), 0o755);
    await cli.ok('import py -f py/fission.yaml');
    await cli.ok('apply -f py');
    expect([await text('/py/one'), await text('/py/store'), await text('/py/built')]).toEqual([
      'one',
      '19',
      'wheel and script',
    ]);
  });

  test("a build script runs for the binary environment, and beside a builder image of the user's own", async () => {
    const built = (environment: string) => ({
      environment,
      include: [`${environment}/*`],
      build: true,
      pkg: { buildcmd: 'sh make' },
    });
    cli.write({
      'own/binary/make': script(`printf '#!/bin/sh\\nprintf shell' > main.sh`),
      'own/binary/notes.txt': 'The script writes the program.',
      'own/tools/make': script(`echo '${replying('node').trim()}' > index.js`),
      'own/tools/package.json': '{}',
      'own/specs/all.yaml': specFile(
        environment('binary', 'fission/binary-env', { poolsize: 0, builder: { image: 'fission/binary-builder' } }),
        environment('tools', 'fission/node-env', { poolsize: 0, builder: { image: 'shop/tools' } }),
        ...['binary', 'tools'].flatMap((name) => [...functionSpecs(name, built(name)), route(name, name, `/${name}`)]),
      ),
    });
    await cli.ok('import own/specs');
    await cli.ok('apply -f own/specs');
    expect([await text('/binary'), await text('/tools')]).toEqual(['shell', 'node']);
  });

  test('needs no server, and replaces a file or saved code only when asked', async () => {
    const contentOf = (name: string) => readFileSync(path.join(offline.folder, name), 'utf8');
    const specs = specFile(...functionSpecs('two', { include: ['a.js', 'b.js'] }));
    offline.write({ 'a.js': '//', 'b.js': '//', 'specs/f.yaml': specs, 'specs/fission.yaml': 'project: mine\n' });
    expect(await offline.fails(4, 'import specs')).toContain('--force');
    expect([contentOf('specs/fission.yaml'), existsSync(path.join(offline.folder, 'specs/imported'))]).toEqual([
      'project: mine\n',
      false,
    ]);

    await offline.ok('import --force');
    expect(contentOf('specs/fission.yaml')).toMatch(/^# - Function two: its code is now specs\/imported\/two/m);
    offline.write({ 'specs/imported/two/a.js': '// edited' });
    expect(await offline.fails(4, 'import -f specs/other.yaml')).toContain('specs/imported exists already');
    expect(contentOf('specs/imported/two/a.js')).toBe('// edited');
    expect(await offline.fails(2, 'import specs/imported')).toContain('holds no spec');
    expect(await offline.fails(2, 'import nowhere')).toContain('nowhere does not exist');
  });
});

describe("Fission's flags", () => {
  test('create a function with its limits and its route, and warn of what has no effect', async () => {
    cli.write({ 'hello.js': replying('hello') });
    const newdeploy = '--executortype newdeploy --minscale 0 --maxscale 5 --targetcpu 50 --mincpu 40';
    const { code, stderr } = await cli.run(
      `fn create --name scaled --env node --code hello.js ${newdeploy} --ft 9 --rpp 4 --labels=a=1,b=2 -n default --url /scaled --method POST`,
    );
    expect([code, stderr.match(/--\w+(?= has no effect)/g)]).toEqual([
      0,
      ['--executortype', '--targetcpu', '--mincpu'],
    ]);
    const limits = {
      maxInstances: 5,
      timeoutSeconds: 9,
      requestsPerInstance: 4,
      metadata: { labels: { a: '1', b: '2' } },
    };
    expect(await read('/v1/functions/scaled')).toMatchObject(limits);
    expect(await text('/scaled', { method: 'POST' })).toBe('hello');
    await cli.ok('fn update --name scaled --concurrency 7');
    expect((await read('/v1/functions/scaled')).maxInstances).toBe(7);

    const ingress = await cli.run(
      'route create --name in --function scaled --url in --method GET --method PUT --createingress',
    );
    expect([ingress.code, ingress.stderr]).toEqual([0, expect.stringContaining('--createingress has no effect')]);
    expect(await text('/in', { method: 'PUT' })).toBe('hello');
    await cli.ok('httptrigger create --function scaled --prefix /under --keepprefix');
    expect(await text('/under/x')).toBe('hello');
  });

  test.each([
    ['fn create --name no --code hello.js --spec', 'fission import'],
    ['fn create --name no --code hello.js --configmap tuning', '--env-file'],
    ['fn create --name no --pkg built', '--src'],
    ['fn create --name no --src gone/*', 'Nothing matches gone/*'],
    ['route create --name no --function scaled --url /no --dry', 'fission import'],
  ])('%s is refused with advice', async (line, advice) => {
    expect(await cli.fails(2, line)).toContain(advice);
  });

  test('take globs, several paths and a URL as code', async () => {
    cli.write({
      'app/main.js': 'exports.run = async () => require("./word");',
      'words/word.js': 'module.exports = "both";',
    });
    await cli.ok('fn create --name globs --env node --src app/* --src words/*.js --entrypoint main.run --url /globs');
    expect(await text('/globs')).toBe('both');

    const source = replying('fetched');
    const host = await platform.deploy(replying(source));
    const create = `fn create --name fetched --env node --code ${platform.target.routerUrl}${host.path}/f.js --url /fetched`;
    expect(await cli.fails(2, `${create} --deploychecksum 00`)).toContain('and not 00');
    await cli.ok(`${create} --deploychecksum ${hash('sha256', source)}`);
    expect(await text('/fetched')).toBe('fetched');
  });

  test('--buildcmd runs a script that fills $DEPLOY_PKG', async () => {
    const build = { content: script(`echo 'module.exports = "made";' > made.js`), mode: 0o755 };
    cli.write({
      'src.zip': makeZip({ 'user.js': 'exports.main = async () => require("./made");', 'build.sh': build }),
    });
    await cli.ok(
      'fn create --name scripted --env node --src src.zip --entrypoint user.main --buildcmd ./build.sh --url /scripted',
    );
    expect(await text('/scripted')).toBe('made');
  });
});
