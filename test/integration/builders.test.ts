import { afterAll, beforeAll, describe, expect, it } from '@jest/globals';
import { execFile } from 'node:child_process';
import {
  chmodSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import path from 'node:path';
import { builderProgram } from '../../src/modules/pool-manager/backends/kubernetes/manifests/images.js';
import { unpack } from '../../src/runtime/fetcher/archive/unpack.js';
import { makeTarGz, makeWheel, makeZip } from '../support/archives.js';
import { BUNDLE, cleanEnv } from '../support/bundle.mjs';
import { describeWith, testWith } from '../support/needs.js';
import { preparedPython } from '../support/python.mjs';
import { useScratch, writeFiles } from '../support/scratch.js';
import { TicketDesk } from '../support/ticket-desk.js';

const at = useScratch();
const BUILDERS = path.join(path.dirname(BUNDLE), 'runtime/builder');
const json = JSON.stringify;

function run(
  command: string,
  args: string[],
  env: object = {},
  cwd = at(),
): Promise<{ code: unknown; output: string }> {
  return new Promise((resolve) => {
    execFile(command, args, { cwd, env: cleanEnv(env) }, (error, stdout, stderr) =>
      resolve({ code: error?.code ?? 0, output: stdout + stderr }),
    );
  });
}

const NO_NETWORK = () => ({ npm_config_offline: 'true', npm_config_cache: at('cache'), PIP_NO_INDEX: '1' });
const SUCCESS = { code: 0, output: expect.any(String) };

function build(files: Record<string, string | Buffer>, [command, main] = [process.execPath, 'node/main.js']) {
  writeFiles(at('src'), files);
  mkdirSync(at('out'));
  return run(command, [path.join(BUILDERS, main)], { SRC_PKG: at('src'), DEPLOY_PKG: at('out'), ...NO_NETWORK() });
}

const runOutput = async (file: string) =>
  (await run(process.execPath, ['--no-warnings', '--enable-source-maps', at('out', file)])).output.trim();

describe('the Node builder', () => {
  const packed = (manifest: object, files: object) =>
    makeTarGz({ 'package/package.json': json({ version: '1.0.0', ...manifest }), ...files });

  it('installs production dependencies from the lock file, and runs their install scripts', async () => {
    const manifest = {
      dependencies: { packed: 'file:packed.tgz', linked: 'file:lib/linked' },
      devDependencies: { tool: 'file:tool.tgz' },
      scripts: { prepare: 'a-development-tool' },
    };
    writeFiles(at('src'), {
      'package.json': json(manifest),
      'packed.tgz': packed(
        { name: 'packed', scripts: { install: 'node make.js' } },
        {
          'package/make.js': 'require("fs").writeFileSync("index.js", "module.exports = " + process.versions.modules)',
        },
      ),
      'tool.tgz': packed({ name: 'tool' }, {}),
      'lib/linked/package.json': json({ name: 'linked', version: '1.0.0' }),
      'lib/linked/index.js': 'module.exports = "linked"',
    });
    expect(await run('npm', ['install', '--package-lock-only', '--ignore-scripts'], NO_NETWORK(), at('src'))).toEqual(
      SUCCESS,
    );
    const built = await build({ 'index.js': 'console.log(require("packed") + require("linked"))' });
    expect(built).toEqual({ code: 0, output: expect.stringContaining('from package-lock.json') });
    expect(await runOutput('index.js')).toBe(`${process.versions.modules}linked`);
    expect(existsSync(at('out/node_modules/tool'))).toBe(false);
  });

  it.each<[Record<string, string>, RegExp]>([
    [{ 'package.json': '{,' }, /package.json is not valid/],
    [{ 'package.json': json({ dependencies: { a: 'file:../a' } }) }, /"a" is at file:..\/a, which is not among/],
    [{ 'package.json': json({ dependencies: { a: 'file:a.tgz' } }), 'a.tgz': 'junk' }, /npm could not install/],
    [{ 'index.ts': '', 'lib/a.ts': '\nconst x: = 1;' }, /lib\/a.ts:2:10: /],
    [{ 'index.ts': '\n\nimport "./gone";' }, /index.ts:3:8: Could not resolve ".\/gone"/],
    [{ 'index.ts': '', 'tsconfig.json': '{\n"a" 1}' }, /tsconfig.json:2:/],
  ])('says what is wrong with %j', async (files, message) => {
    expect(await build(files)).toEqual({ code: 1, output: expect.stringMatching(message) });
  });

  it.each(['module', 'commonjs', undefined])(
    'compiles every spelling of an import, in a package of type %s',
    async (type) => {
      const built = await build({
        'package.json': json({ type, main: 'dist/index.js' }),
        'tsconfig.json': `\uFEFF{ // as people write it\r\n"extends": "a-base-that-is-not-installed", "include": ["./src/**/*"],
        "exclude": ["src/lib"], "compilerOptions": { "paths": { "@/*": ["./src/lib/*"] }, "jsxFactory": "h", }, }`,
        'src/index.ts': `import { a, state } from './a'; import { b } from './b.js'; import c from './c.ts';
        import { d } from './d'; import { e } from '@/e'; import data from '../data.json'; import { g } from './g.mjs';
        import { view } from './view'; import plain from './plain.cjs'; import { sep } from 'node:path/posix';
        import { Shape } from './types'; import type { Tool } from 'not-installed';
        const shape: Shape | Tool = a + b + c + d + e + data.f + g + view + plain + sep + state.loads;
        const computed = import(\`./\${c}.js\`);
        Promise.all([import('./lazy'), computed]).then(([lazy]) => console.log(shape + lazy.word));`,
        'src/a.ts': 'export const a = "a"; export const state = { loads: 0 };',
        'src/b.ts': 'import { state } from "./a"; state.loads++; export const b = "b";',
        'src/c.ts': 'enum C { c = "c" } export default C.c;',
        'src/d/index.ts': 'export const d = "d";',
        'src/lib/e.ts': 'export const e = "e";',
        'data.json': '{"f": "f"}',
        'src/g.mts': 'export const g: string = "g";',
        'src/view.tsx': 'const h = (tag: string) => tag; export const view = <i />;',
        'src/plain.cjs': 'module.exports = "j";',
        'src/lazy.ts': 'export const word = "!";',
        'src/types.ts': 'export type Shape = string;',
        'src/a.test.ts': 'import "./only-in-development";',
        'scripts/tool.ts': 'not TypeScript at all',
      });
      expect(built).toEqual(SUCCESS);
      expect(JSON.parse(readFileSync(at('out/package.json'), 'utf8')).main).toBe('src/index.js');
      expect(await runOutput('src/index.js')).toBe('abcdefgij/1!');
    },
  );

  it('compiles a lone file with top-level await, whatever project lies around it, and maps its stack', async () => {
    writeFiles(at(), { 'tsconfig.json': '{broken' });
    expect(await build({ 'hello.ts': 'type A = string;\n\nconst a: A = await "x";\nthrow new Error(a);' })).toEqual(
      SUCCESS,
    );
    expect(await runOutput('hello.js')).toContain('hello.ts:4');
  });
});

describeWith('python', 'the Python builder', () => {
  const PYTHON: [string, string] = [preparedPython(), 'python/main.py'];

  it('installs the requirements into .packages, with bytecode that outlasts unpacking', async () => {
    const { filename, bytes } = makeWheel('greeting', 'WORD = "hi"');
    const requirements = Buffer.from(`\uFEFF# local\r\n./${filename}\r\n`, 'utf16le');
    expect(await build({ 'main.py': '', 'requirements.txt': requirements, [filename]: bytes }, PYTHON)).toEqual(
      SUCCESS,
    );
    expect(readdirSync(at('out'))).toContain('main.py');
    const cache = at('out/.packages/__pycache__');
    const checkedByHash = 0b11;
    expect(readFileSync(path.join(cache, readdirSync(cache)[0])).readUInt32LE(4)).toBe(checkedByHash);
  });

  it('leaves a single file as it is', async () => {
    writeFiles(at('src'), { source: 'def main(): pass' });
    mkdirSync(at('out'));
    const env = { SRC_FILE: at('src/source'), SRC_PKG: at('src'), DEPLOY_PKG: at('out') };
    expect(await run(PYTHON[0], [path.join(BUILDERS, PYTHON[1])], env)).toEqual(SUCCESS);
    expect(readFileSync(at('out'), 'utf8')).toBe('def main(): pass');
  });

  it('fails with what pip says', async () => {
    const built = await build({ 'requirements.txt': 'missing==1.0' }, PYTHON);
    expect(built).toEqual({ code: 1, output: expect.stringMatching(/missing==1.0.*pip could not install/s) });
  });
});

describeWith('sh', 'the steps of a build Job', () => {
  const desk = new TicketDesk();
  beforeAll(() => desk.start());
  afterAll(() => desk.stop());
  const step = (name: string, ticket: string) =>
    run(process.execPath, [BUNDLE, 'builder', name], {
      ...{ FISSION_CONTROLLER_URL: desk.url, FISSION_INSTANCE: 'build-1' },
      ...{ FISSION_SHARED_DIR: at(), FISSION_TICKET: ticket },
    });

  it('leave the source and its variables for a shell, and upload what it makes', async () => {
    const TEXT = `it's "$HOME" \`x\` \\\nü`;
    expect(await step('fetch', desk.grant('code', { filename: '../a.ts', env: { TEXT } }))).toEqual({
      code: 0,
      output: '',
    });
    const script =
      '. ./build.env; cp "$SRC_PKG/a.ts" "$DEPLOY_PKG"; ln "$DEPLOY_PKG/a.ts" "$DEPLOY_PKG/@b"; printf %s "$TEXT"';
    expect(await run('sh', ['-c', script])).toEqual({ code: 0, output: TEXT });
    symlinkSync(at('out/a.ts'), at('out/link'));
    expect(await step('upload', 'up')).toEqual({ code: 0, output: '' });

    writeFileSync(at('uploaded'), desk.uploads.get('up')!);
    await unpack(at('uploaded'), at('back'), { format: 'tar.gz', limits: { maxBytes: 100, maxEntries: 10 } });
    expect([readFileSync(at('back/@b'), 'utf8'), readlinkSync(at('back/link'))]).toEqual(['code', 'a.ts']);
  });

  /** Runs a builder image's container on this machine, with these programs on its PATH. */
  async function buildInImage(programs: Record<string, string>, ticket: string, runtime?: 'node') {
    expect(await step('fetch', ticket)).toEqual({ code: 0, output: '' });
    writeFiles(at('bin'), programs);
    for (const name of Object.keys(programs)) chmodSync(at('bin', name), 0o755);
    const { command } = builderProgram({} as any, { runtime, builder: { image: 'example.com/builder' } });
    const local = command.map((word) => word.replace(/^\/app\/dist/, path.dirname(BUNDLE)));
    const PATH = [at('bin'), path.dirname(process.execPath), '/usr/bin', '/bin'].join(':');
    return run('sh', ['-c', '. ./build.env && cd "$SRC_PKG" && exec "$@"', 'sh', ...local], { PATH });
  }

  testWith('posix', "run an image's build as Fission does, for a folder and for a file", async () => {
    const build = '#!/bin/sh\ntest ! -e "$DEPLOY_PKG" && cp -r "$SRC_PKG" "$DEPLOY_PKG"';
    const folder = desk.grant(makeZip({ 'a.php': 'a', 'b.php': 'b' }));
    expect(await buildInImage({ build }, folder, 'node')).toEqual({ code: 0, output: '' });
    expect(readdirSync(at('out')).sort()).toEqual(['a.php', 'b.php']);

    expect(await buildInImage({ build }, desk.grant('one', { filename: 'a.go' }))).toEqual({ code: 0, output: '' });
    expect(await step('upload', 'file')).toEqual({ code: 0, output: '' });
    expect(String(desk.uploads.get('file'))).toBe('one');

    await buildInImage({ build: '#!/bin/sh' }, folder);
    expect(await step('upload', 'none')).toEqual({ code: 2, output: 'The builder left $DEPLOY_PKG empty.\n' });
  });

  testWith(
    'posix',
    'run the built-in builder in an image that has it and no build, or say what is missing',
    async () => {
      const ticket = desk.grant('export const a: number = 1;', { filename: 'a.ts' });
      expect(await buildInImage({}, ticket, 'node')).toMatchObject({ code: 0 });
      expect(readdirSync(at('out'))).toContain('a.js');
      expect(await buildInImage({}, ticket)).toEqual({ code: 127, output: expect.stringContaining('has no "build"') });
    },
  );

  testWith('posix', 'leave a single file that the built-in builder has nothing to do for as it is', async () => {
    expect(await buildInImage({}, desk.grant('export default () => 1;'), 'node')).toMatchObject({ code: 0 });
    expect(await step('upload', 'plain')).toEqual({ code: 0, output: '' });
    expect(String(desk.uploads.get('plain'))).toBe('export default () => 1;');
  });

  it('tell by the exit code whether the code is to blame', async () => {
    expect(await step('fetch', 'forged')).toEqual({ code: 1, output: 'Unknown ticket.\n' });
    expect(await step('fetch', desk.grant('code', { env: { 'a b': '' } }))).toMatchObject({ code: 2 });
    expect(await step('upload', 'up')).toEqual({ code: 2, output: 'The builder left $DEPLOY_PKG empty.\n' });
  });
});
