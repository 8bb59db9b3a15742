import { beforeEach, expect, jest, test } from '@jest/globals';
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
const BACKEND = '[build-system]\nrequires = ["poetry-core"]\nbuild-backend = "poetry.core.masonry.api"\n';
const source = () => `[[tool.poetry.source]]\nname = "our-index"\nurl = "${index.url()}"\n`;
const LOGIN = {
  POETRY_HTTP_BASIC_OUR_INDEX_USERNAME: index.username,
  POETRY_HTTP_BASIC_OUR_INDEX_PASSWORD: index.password,
};
beforeEach(() => index.publish('1.0'));

describeWith('python', 'a Poetry project', () => {
  test('gets the locked versions and itself, until its lock file is out of date', async () => {
    const shop = (dependency: string) =>
      projectTable('shop', [dependency], 'requires-python = ">=3.9"') +
      `[tool.poetry.group.dev.dependencies]\nchecker = "*"\n${BACKEND}${source()}`;
    writeFiles(at('project'), { 'pyproject.toml': shop('rates'), 'src/shop/__init__.py': 'N = 1' });
    await lock('poetry', at('project'), { ...LOGIN, POETRY_CACHE_DIR: at('locking') });
    index.publish('1.0', '2.0');
    await build({ 'poetry.toml': '[virtualenvs]\nin-project = true' }, LOGIN);
    expect(installed()).toEqual(['rates-1.0', 'shop-1.0']);
    expect(contentsOf(at('result'))['.packages/bin/rates']).toMatch(/^#!\/usr\/bin\/env python3\n/);
    expect(await build({ 'src/shop/__init__.py': 'N = 2' }, LOGIN)).not.toMatch(/Running|modules of packages/);
    expect(await evaluate('m("shop").N, version("shop")')).toBe('2 1.0');
    expect(Object.values(contentsOf(at('cache'))).join()).not.toContain(index.password);
    expect(await refusal({ 'pyproject.toml': shop('rates>1') }, LOGIN)).toMatch(/changed significantly.*poetry lock/s);
  });

  const oldLayout = (dependencies: string) =>
    `[tool.poetry]\nname = "my-app"\nversion = "1.0"\n[tool.poetry.dependencies]\n${dependencies}\n${BACKEND}${source()}`;

  test("needs neither a lock file nor a package of its own, and takes a password from pip's variables", async () => {
    const files = { 'pyproject.toml': oldLayout('python = "^3.9"\nrates = "*"'), 'main.py': '' };
    await build(files, { PIP_EXTRA_INDEX_URL: index.urlWithPassword() });
    expect(installed()).toEqual(['rates-1.0']);
  });

  test.each([
    ['python = "^4.0"', /Python version \(3\.[\d.]+\) is not allowed by the project \(\^4.0\)/],
    ['tax = { path = "../tax", develop = true }', /depends on \.\.\/tax, which is not among the uploaded files/],
  ])('is refused with the cause: %s', async (dependency, message) => {
    expect(await refusal({ 'pyproject.toml': oldLayout(dependency) })).toMatch(message);
  });
});
