import { beforeEach, expect, jest, test } from '@jest/globals';
import { readFileSync, rmSync } from 'node:fs';
import { describeWith } from '../../support/needs.js';
import {
  contentsOf,
  lock,
  projectTable,
  PYTHON_BUILD_TIMEOUT_MS,
  usePrivateIndex,
  usePythonBuilder,
} from '../../support/python-builds.js';
import { writeFiles } from '../../support/scratch.js';

jest.setTimeout(PYTHON_BUILD_TIMEOUT_MS);
const { at, build, refusal, evaluate, installed } = usePythonBuilder();
const index = usePrivateIndex();
const BACKEND = '[build-system]\nrequires = ["uv_build"]\nbuild-backend = "uv_build"\n';
const ourIndex = () => `[[tool.uv.index]]\nname = "ours"\nurl = "${index.url()}"\ndefault = true\n`;
const LOGIN = { UV_INDEX_OURS_USERNAME: index.username, UV_INDEX_OURS_PASSWORD: index.password };
beforeEach(() => index.publish('1.0'));

/** Locks a project, after which the index gets newer versions. */
async function locked(files: Record<string, string>, env: object = LOGIN) {
  writeFiles(at('project'), files);
  await lock('uv', at('project'), { UV_NO_CACHE: '1', ...env });
  index.publish('1.0', '2.0');
}

describeWith('python', 'a uv project', () => {
  const shop = (dependencies = ['rates']) =>
    projectTable('shop', dependencies, 'readme = "README.md"\n[project.scripts]\nshop = "shop:main"') +
    `[dependency-groups]\ndev = ["checker"]\n${BACKEND}${ourIndex()}`;
  const files = () => ({ 'pyproject.toml': shop(), 'README.md': 'Old', 'src/shop/__init__.py': 'N = 1' });

  test('gets the locked versions and itself, and after a change to its source installs nothing', async () => {
    await locked({ ...files(), '.python-version': '3.8', 'requirements.txt': 'rates==2.0' });
    await build({}, LOGIN);
    expect(installed()).toEqual(['rates-1.0', 'shop-1.0']);
    const log = await build({ 'src/shop/__init__.py': 'N = 2', 'src/shop/more.py': 'N = 3' }, LOGIN);
    expect(log).not.toMatch(/Running|modules of packages/);
    expect(await evaluate('m("shop").N, m("shop.more").N, version("shop")')).toBe('2 3 1.0');
    expect(Object.values(contentsOf(at('cache'))).join()).not.toContain(index.password);

    await build({ 'README.md': 'New' }, LOGIN);
    const cached = contentsOf(at('result'));
    expect(cached['.packages/shop-1.0.dist-info/METADATA']).toContain('New');
    expect(cached['.packages/bin/shop']).toMatch(/^#!\/usr\/bin\/env python3\n/);
    await build({}, { ...LOGIN, CACHE_DIR: '' });
    expect(contentsOf(at('result'))).toEqual(cached);
  });

  test('fails if its lock file is out of date, damaged or one of two', async () => {
    await locked(files());
    await build({}, LOGIN);
    expect(await refusal({ 'pyproject.toml': shop(['rates>1']) }, LOGIN)).toMatch(/needs to be updated.*"uv lock"/s);
    const conflict = `<<<<<<< HEAD\n${readFileSync(at('project/uv.lock'), 'utf8')}`;
    expect(await refusal({ 'uv.lock': conflict }, LOGIN)).toMatch(/uv.lock is damaged.*line 1/);
    expect(await refusal({ 'poetry.lock': '' }, LOGIN)).toMatch(/both a uv.lock and a poetry.lock/);
  });

  test("takes an index and its password from pip's variables, and a mirror does not outdate its lock", async () => {
    await locked({ 'pyproject.toml': projectTable('shop', ['rates']) }, { UV_DEFAULT_INDEX: index.urlWithPassword() });
    await build({}, { PIP_EXTRA_INDEX_URL: index.urlWithPassword() });
    expect(installed()).toEqual(['rates-1.0']);
    expect(Object.values(contentsOf(at('cache'))).join()).not.toContain(index.password);
    await build({}, { UV_DEFAULT_INDEX: index.urlWithPassword().replace('/simple', '/mirror') });
    expect(installed()).toEqual(['rates-1.0']);
  });
});

describeWith('python', 'a member of a uv workspace', () => {
  const sources = '[tool.uv.sources]\nshared = { workspace = true }\ntax = { path = "../../tax" }';
  const files = () => ({
    'pyproject.toml': `[tool.uv.workspace]\nmembers = ["packages/*"]\n${ourIndex()}`,
    'packages/api/pyproject.toml': projectTable('api', ['shared', 'tax'], sources),
    'packages/shared/pyproject.toml': projectTable('shared', ['rates<2'], BACKEND),
    'packages/shared/src/shared/__init__.py': 'N = 1',
    'packages/other/pyproject.toml': projectTable('other', ['checker']),
    'tax/pyproject.toml': projectTable('tax', [], BACKEND),
    'tax/src/tax/__init__.py': 'N = 2',
  });
  const MEMBER = { ...LOGIN, BUILD_WORKSPACE: 'packages/api' };

  test('gets its own dependencies alone, and follows changes to them', async () => {
    await locked(files());
    await build({}, MEMBER);
    expect(installed()).toEqual(['rates-1.0', 'shared-1.0', 'tax-1.0']);
    await build({ 'packages/shared/src/shared/__init__.py': 'N = 3', 'tax/src/tax/__init__.py': 'N = 4' }, MEMBER);
    expect(await evaluate('m("shared").N, m("tax").N')).toBe('3 4');
    rmSync(at('project/tax'), { recursive: true });
    expect(await refusal({}, MEMBER)).toMatch(/uv.lock depends on tax, which is not among the uploaded files/);
  });

  test('finds its siblings without a lock file too', async () => {
    await build(files(), MEMBER);
    expect(await evaluate('m("shared").N, m("tax").N')).toBe('1 2');
  });

  test('is refused without its workspace', async () => {
    const member = projectTable('api', ['shared'], '[tool.uv.sources]\nshared = { workspace = true }');
    expect(await refusal({ 'pyproject.toml': member })).toMatch(/depends on the workspace member shared.*--workspace/);
  });
});
