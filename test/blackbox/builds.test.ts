import { expect, it } from '@jest/globals';
import { makeTarGz, makeWheel, makeZip } from '../support/archives.js';
import { describeWith } from '../support/needs.js';
import { uniqueName, useSharedPlatform } from '../support/platform.js';
import { eventually } from '../support/wait.mjs';

const platform = useSharedPlatform();

/** Waits until a version has left `pending`, and the router knows. */
async function built(name: string, uid: string) {
  const reply = await eventually(async () => {
    const version = await platform.api('GET', `/v1/functions/${name}?uid=${uid}`);
    return version.json.status !== 'pending' && version;
  });
  await platform.settle(await platform.api('GET', '/v1/functions?limit=1'));
  return reply.json;
}

async function deployBuilt(code: string | Buffer, fields: object = {}) {
  const deployed = await platform.deploy(code, fields);
  const { status, error } = await built(deployed.name, deployed.uid);
  expect({ status, error }).toEqual({ status: 'ready' });
  return deployed;
}

const expectAnswer = (path: string, text: string) =>
  eventually(async () => expect((await platform.call(path)).text).toBe(text));

const buildLog = async (name: string, uid: string) =>
  (await platform.api('GET', `/v1/functions/${name}/build-logs?uid=${uid}`)).text;

it('installs dependencies and compiles TypeScript; a failed build leaves the old version serving', async () => {
  const source = (index: string) =>
    makeZip({
      'app/package.json': JSON.stringify({ type: 'module', dependencies: { a: 'file:a.tgz', b: 'file:b' } }),
      'app/a.tgz': makeTarGz({
        'package/package.json': '{"name": "a", "version": "1.0.0"}',
        'package/index.js': 'module.exports = "a"',
      }),
      'app/b/package.json': '{"name": "b", "version": "1.0.0"}',
      'app/b/index.js': 'module.exports = "b"',
      'app/src/c.ts': 'export const c: string = "c";',
      'app/src/index.ts': index,
    });
  const good = source(
    'import a from "a"; import b from "b"; import { c } from "./c"; export default async () => a + b + c;',
  );
  const { name, uid, path } = await deployBuilt(good);
  await expectAnswer(path, 'abc');
  expect((await platform.api('GET', `/v1/functions/${name}/code`)).bytes.equals(good)).toBe(true);

  const broken = await platform.write('PATCH', `/v1/functions/${name}`, {
    code: source('\nlet a: = 1').toString('base64'),
  });
  const error = expect.stringContaining('src/index.ts:2:');
  expect(await built(name, broken.uid)).toMatchObject({ status: 'failed', error, liveUid: uid });
  expect((await platform.call(path)).text).toBe('abc');
  expect(await buildLog(name, broken.uid)).toContain('src/index.ts:2:');
  expect(await buildLog(name, uid)).toContain('Compiled 2 TypeScript files');
});

it("shows a single TypeScript file's own lines in a stack trace", async () => {
  const source =
    'interface Unused {\n  a: 1;\n}\nexport default async (): Promise<void> => {\n  throw new Error("no");\n};';
  const { name } = await deployBuilt(source, { filename: 'hello.ts' });
  await eventually(async () => {
    expect((await platform.api('GET', `/v1/functions/${name}/invoke`)).json.stack).toContain('hello.ts:5');
  });
});

it('runs a custom builder with its parameters and secrets, once for each source and builder', async () => {
  const [secret, environment] = [uniqueName('secret'), uniqueName('env')];
  await platform.write('POST', '/v1/secrets', { metadata: { name: secret }, data: { KEY: "it's\n$key" } });
  const script = `const { SRC_PKG, DEPLOY_PKG, WORD, KEY } = process.env;
    const made = { text: fs.readFileSync(SRC_PKG + '/in.txt') + WORD + KEY, build: crypto.randomUUID() };
    fs.writeFileSync(DEPLOY_PKG + '/index.js', 'module.exports = async () => (' + JSON.stringify(made) + ')');`;
  await platform.write('POST', '/v1/environments', {
    ...{ metadata: { name: environment }, runtime: 'node', pool: { min: 1 } },
    builder: { command: ['node', '-e', script], parameters: { WORD: '-a-' }, secrets: [secret] },
  });
  const { name, path } = await deployBuilt('text', { filename: 'in.txt', environment: { name: environment } });
  const first = await eventually(async () => {
    const { json } = await platform.call(path);
    expect(json.text).toBe("text-a-it's\n$key");
    return json;
  });

  const { uid } = await platform.write('PATCH', `/v1/functions/${name}`, { idleSeconds: 99 });
  expect(await built(name, uid)).toMatchObject({ status: 'ready', liveUid: uid });
  expect((await platform.call(path)).json).toEqual(first);

  await platform.write('PATCH', `/v1/environments/${environment}`, { builder: { parameters: { WORD: '-b-' } } });
  await platform.write('PATCH', `/v1/functions/${name}`, { idleSeconds: 98 });
  await eventually(async () => expect((await platform.call(path)).json.text).toContain('-b-'));
});

async function createEnvironment(fields: object) {
  const body = { metadata: { name: uniqueName('env') }, pool: { min: 1, max: 1 }, ...fields };
  return { name: (await platform.write('POST', '/v1/environments', body)).name };
}

it("takes Fission's stock builder, with the command that its specs name, for the built-in one", async () => {
  const environment = await createEnvironment({
    runContainerImageUrl: 'ghcr.io/fission/node-env-22',
    builder: { image: 'ghcr.io/fission/node-builder-22:latest', command: ['build'] },
  });
  const source = 'export default async (): Promise<string> => "compiled";';
  await expectAnswer((await deployBuilt(source, { filename: 'a.ts', environment })).path, 'compiled');
});

describeWith('sh', 'a build script for Fission', () => {
  const saying = (text: string) => `module.exports = async () => '${text}';`;
  it.each([
    ['copies the source folder', 'cp -r "$SRC_PKG" "$DEPLOY_PKG"', 'src/index', 'folder'],
    ['leaves a single file', 'rmdir "$DEPLOY_PKG" && cp one.js "$DEPLOY_PKG"', undefined, 'file'],
  ])('%s', async (_, script, entrypoint, text) => {
    const builder = { image: 'fission/node-builder', command: ['sh', '-c', script] };
    const environment = await createEnvironment({ runtime: 'node', builder });
    const archive = makeZip({ 'src/index.js': saying('folder'), 'one.js': saying('file') });
    await expectAnswer((await deployBuilt(archive, { environment, entrypoint })).path, text);
  });
});

describeWith('python', 'a Python function', () => {
  it("has the packages of Fission's image, which are not loaded before it asks", async () => {
    const main = `import sys
EARLY = [name for name in ("requests", "httplib2", "dateutil", "redis") if name in sys.modules]
import dateutil.parser, httplib2, redis, requests
def main():
    return f"{EARLY} {requests.Request('GET', 'http://host', params={'a': 'b c'}).prepare().url}"
`;
    await expectAnswer(
      (await platform.deploy(main, { environment: { name: 'python' } })).path,
      '[] http://host/?a=b+c',
    );
  });

  it("gets its requirements, ahead of the runtime's own", async () => {
    const { filename, bytes } = makeWheel('requests', 'WORD = "hi"');
    const main = 'import requests\n\ndef main():\n    return requests.WORD\n';
    const archive = makeZip({
      'main.py': main,
      'requirements.txt': `--no-index\n./${filename}\n`,
      [filename]: bytes,
    });
    await expectAnswer((await deployBuilt(archive, { environment: { name: 'python' } })).path, 'hi');
  });
});

it('runs a buildCommand, with a cache that lasts from build to build and belongs to one function', async () => {
  const buildCommand =
    'mkdir -p "$CACHE_DIR/only" && echo "$(cat word)" >>"$CACHE_DIR/only/seen" && cp "$CACHE_DIR/only/seen" .';
  const source = (word: string) => makeZip({ word, 'main.sh': 'cat seen' });
  const fields = { environment: { name: 'shell' }, buildCommand };
  const [{ name, path }, other] = await Promise.all([
    deployBuilt(source('a'), fields),
    deployBuilt(source('x'), fields),
  ]);
  await expectAnswer(other.path, 'x\n');
  const change = async (patch: object) =>
    built(name, (await platform.write('PATCH', `/v1/functions/${name}`, patch)).uid);

  await change({ code: source('b').toString('base64') });
  await expectAnswer(path, 'a\nb\n');
  const error = expect.stringMatching(/why\n.*buildCommand exited with status 4/);
  expect(await change({ buildCommand: 'echo why && exit 4' })).toMatchObject({ status: 'failed', error });
  await change({ code: source('c').toString('base64') });
  await expectAnswer(path, 'a\nb\nc\n');
});

describeWith('python', "a failed build's error", () => {
  it.each([
    ['shell', 'main.sh'],
    ['node', 'index.js'],
    ['python', 'main.py'],
  ])('ends with the last lines of both streams in their order, for %s', async (runtime, file) => {
    const buildCommand = 'for n in $(seq 50); do echo "step $n"; echo "warning $n" >&2; done; exit 4';
    const code = makeZip({ [file]: '', 'other.txt': '' });
    const { name, uid } = await platform.createFunction(code, { environment: { name: runtime }, buildCommand });
    const { error } = await built(name, uid);
    expect(error).toMatch(/\nstep 49\nwarning 49\nstep 50\nwarning 50\n.* exited with \w+ 4\./);
  });
});

it("verifies a version without the build's own folders, which no later instance will have", async () => {
  for (const place of ['SRC_PKG', 'DEPLOY_PKG', 'CACHE_DIR']) {
    const buildCommand = `echo 'module.exports = () => "ok"' >"$${place}/made.js" && echo "require('$${place}/made.js')" >where.js`;
    const code = makeZip({ 'index.js': 'require("./where.js"); module.exports = () => "ok";', 'other.txt': '' });
    const { name, uid } = await platform.createFunction(code, { buildCommand }, '?verify=true');
    expect(await built(name, uid)).toMatchObject({
      status: 'failed',
      error: expect.stringContaining('Cannot find module'),
    });
  }
});
