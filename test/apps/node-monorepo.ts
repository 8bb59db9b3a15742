import { afterEach, beforeEach, expect } from '@jest/globals';
import { execFile } from 'node:child_process';
import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { promisify } from 'node:util';
import { list } from 'tar';
import { NpmRegistry } from '../support/npm-registry.js';
import { uniqueName } from '../support/platform.js';
import { writeFiles } from '../support/scratch.js';
import { useApps } from './support.js';

export interface Tool {
  /** This is the package manager's package, with its version, as the developer has it. */
  package: string;
  /** This command makes the lock file. */
  lock: string[];
  /** A package names its sibling with this range. */
  sibling: string;
  files?: Record<string, string>;
  rootFields?: object;
}

const json = JSON.stringify;
const script = (code: string) => `#!/usr/bin/env node\nconst fs = require('node:fs');\n${code}`;

function publishPackages(registry: NpmRegistry) {
  registry.publish('tax', '1.0.0', {}, { 'index.js': 'module.exports = "tax 1.0.0";' });
  // As a native module does, this one makes its own main file.
  const make = script(
    `fs.writeFileSync('index.js', 'module.exports = "' + require('node:crypto').randomUUID() + '"');`,
  );
  registry.publish('native', '1.0.0', { scripts: { install: 'node make.js' } }, { 'make.js': make });
  // As Prisma's client does, this one reads the project, and writes beside itself. Its tool is an optional peer.
  const generate = script(`const schema = fs.readFileSync(process.env.INIT_CWD + '/apps/api/schema.txt', 'utf8');
    fs.mkdirSync('../../.generated', { recursive: true });
    fs.writeFileSync('../../.generated/index.js', 'module.exports = ' + JSON.stringify(schema));`);
  const peer = { peerDependencies: { '@acme/tool': '*' }, peerDependenciesMeta: { '@acme/tool': { optional: true } } };
  const client = { 'generate.js': generate, 'index.js': 'module.exports = require(".generated/index.js");' };
  registry.publish('client', '1.0.0', { scripts: { postinstall: 'node generate.js' }, ...peer }, client);
  const copy = script(`fs.cpSync('src', 'dist', { recursive: true });`);
  registry.publish('tool-part', '1.0.0', {}, { 'index.js': '' });
  registry.publish(
    'tool',
    '1.0.0',
    { bin: { tool: 'cli.js' }, dependencies: { '@acme/tool-part': '1' } },
    { 'cli.js': copy },
  );
  registry.publish('unused', '1.0.0', {}, { 'index.js': '' });
}

const SERVER = `const fs = require('node:fs');
const tools = () => fs.readdirSync('../..', { recursive: true }).filter((file) => /[/](@acme[+])?(tool|unused)[^/]*$/.test(file));
const parts = ['@acme/tax', '@acme/native', '@acme/client', '@acme/money'].map((name) => require(name));
const [tax, native, client, money] = parts;
const { label } = require('@acme/shared');
require('node:http')
  .createServer((_, response) => response.end(JSON.stringify({ tax, native, client, money, label: label(), tools: tools() })))
  .listen(process.env.PORT);`;

function monorepo(registry: NpmRegistry, { sibling, files, rootFields }: Tool) {
  const built = { version: '1.0.0', devDependencies: { '@acme/tool': '^1.0.0' } };
  const scripts = { build: 'tool', prepare: 'node -e "process.exit(1)"' };
  const fromRegistry = Object.fromEntries(['tax', 'native', 'client'].map((name) => [`@acme/${name}`, '^1.0.0']));
  return {
    'package.json': json({ private: true, workspaces: ['apps/*', 'libs/*'], scripts, ...rootFields }),
    '.npmrc': registry.npmrc(),
    '.gitignore': 'dist\nnode_modules\n',
    'docs/plan.md': 'This is of no use to any member.',
    'apps/api/package.json': json({
      ...{ name: 'api', ...built, scripts: { ...scripts, start: 'node dist/server.js' } },
      dependencies: { ...fromRegistry, '@acme/shared': sibling, '@acme/money': sibling },
    }),
    'apps/api/.env': 'PRIVATE=1',
    'apps/api/schema.txt': 'first schema',
    'apps/api/src/server.js': SERVER,
    'apps/api/dist/server.js': 'throw new Error("stale");',
    'apps/admin/package.json': json({ name: 'admin', version: '1.0.0', dependencies: { '@acme/unused': '^1.0.0' } }),
    'libs/money/package.json': json({ name: '@acme/money', ...built, main: 'dist/index.js', scripts }),
    'libs/money/src/index.js': 'module.exports = "euro";',
    'libs/shared/package.json': json({
      ...{ name: '@acme/shared', version: '1.0.0', exports: { '.': './src/index.ts' } },
      dependencies: { '@acme/money': sibling },
    }),
    'libs/shared/src/index.ts': 'import money from "@acme/money"; export const label = (): string => `in ${money}`;',
    ...files,
  };
}

/** Gives a test of one monorepo, with a private registry, for any package manager. */
export function useMonorepoTest() {
  const { platform, project } = useApps();
  let registry: NpmRegistry;
  beforeEach(async () => publishPackages((registry = await new NpmRegistry().start())));
  afterEach(() => registry.stop());

  async function makeLock(folder: string, tool: Tool) {
    writeFileSync(path.join(folder, '.npmrc'), registry.npmrc(registry.token));
    const scope = `npmScopes: { acme: { npmRegistryServer: "${registry.url}", npmAuthToken: ${registry.token} } }`;
    const isBerry = tool.package.startsWith('@yarnpkg');
    if (isBerry) writeFiles(folder, { '.yarnrc.yml': `${scope}\nunsafeHttpWhitelist: [127.0.0.1]`, 'yarn.lock': '' });
    const launcher =
      tool.package === 'npm' ? [] : ['exec', '--yes', '--no-workspaces', `--package=${tool.package}`, '--'];
    const args = tool.package === 'npm' ? tool.lock.slice(1) : [...launcher, ...tool.lock];
    await promisify(execFile)('npm', args, { cwd: folder, env: { ...process.env, CI: undefined } });
    rmSync(path.join(folder, '.yarnrc.yml'), { force: true });
    writeFileSync(path.join(folder, '.npmrc'), registry.npmrc());
  }

  async function createEnvironment() {
    const [secret, name] = [uniqueName('token'), uniqueName('env')];
    await platform.write('POST', '/v1/secrets', { metadata: { name: secret }, data: { NPM_TOKEN: registry.token } });
    const fields = { runtime: 'node', pool: { min: 1, max: 1 }, builder: { secrets: [secret] } };
    await platform.write('POST', '/v1/environments', { metadata: { name }, ...fields });
    return name;
  }

  async function uploadedFiles(name: string) {
    const files: string[] = [];
    const { bytes } = await platform.api('GET', `/v1/functions/${name}/code`);
    list({ sync: true, onReadEntry: (entry) => files.push(entry.path) }).end(bytes);
    return files;
  }

  return async (tool: Tool) => {
    const environment = await createEnvironment();
    const app = project(monorepo(registry, tool), 'apps/api');
    await makeLock(app.folder, tool);
    registry.publish('tax', '1.1.0', {}, { 'index.js': 'module.exports = "tax 1.1.0";' });
    const answer = async () => JSON.parse((await app.call('/')).text);

    expect(await app.deploy('--env', environment)).toContain(`Installing all packages with ${tool.lock[0]} `);
    const first = await answer();
    const expected = { tax: 'tax 1.0.0', client: 'first schema', money: 'euro', label: 'in euro', tools: [] };
    expect(first).toEqual({ ...expected, native: expect.stringMatching(/^[\w-]{36}$/) });
    const unwanted = /^(docs|apps\/admin)\/|dist\/|\.env$|node_modules/;
    expect((await uploadedFiles(app.name)).filter((file) => unwanted.test(file))).toEqual([]);
    expect(registry.requests.filter((name) => /shared|money/.test(name))).toEqual([]);

    registry.requests.length = 0;
    writeFiles(app.folder, { 'libs/money/src/index.js': 'module.exports = "yen";', 'apps/api/schema.txt': 'second' });
    expect(await app.deploy()).toContain('Reusing the packages');
    expect(registry.requests).toEqual([]);
    const second = { ...first, client: 'second', money: 'yen', label: 'in yen' };
    await app.checkWarmAndCold(async () => expect(await answer()).toEqual(second));

    const manifest = path.join(app.folder, 'apps/api/package.json');
    writeFileSync(manifest, readFileSync(manifest, 'utf8').replace(/(?<=tax": ?"\^)1.0.0/, '1.1.0'));
    expect(await app.tryDeploy()).toMatchObject({ code: 6, stderr: expect.stringContaining('is out of date') });
    expect(await answer()).toEqual(second);
  };
}
