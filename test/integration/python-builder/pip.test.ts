import { beforeEach, expect, jest, test } from '@jest/globals';
import { execFileSync } from 'node:child_process';
import { hash } from 'node:crypto';
import { existsSync, readFileSync, rmSync } from 'node:fs';
import { makeWheel } from '../../support/archives.js';
import { describeWith, testWith } from '../../support/needs.js';
import {
  contentsOf,
  localPackage,
  projectTable,
  PYTHON_BUILD_TIMEOUT_MS,
  usePrivateIndex,
  usePythonBuilder,
} from '../../support/python-builds.js';
import { preparedPython } from '../../support/python.mjs';
import { writeFiles } from '../../support/scratch.js';

jest.setTimeout(PYTHON_BUILD_TIMEOUT_MS);
const { at, build, refusal, evaluate, installed } = usePythonBuilder();
const index = usePrivateIndex();
const withIndex = (more = {}) => ({ PIP_INDEX_URL: index.urlWithPassword(), ...more });
const INSTALLS = /Running pip|modules of packages/;
beforeEach(() => index.publish('1.0', '2.0'));

describeWith('python', 'editable and path requirements', () => {
  test('are importable once the build is gone, however they are written', async () => {
    await build({
      'requirements.txt': '-e .  # itself\r\n-r deps/base.txt\r\n./libs/plain\r\n',
      'deps/base.txt': Buffer.from('\uFEFF--editable \\\r\n  "libs\\sales tax"\r\n-e file:vat#egg=vat\r\n', 'utf16le'),
      ...localPackage('.', 'shop', 'N = 1'),
      ...localPackage('libs/sales tax', 'tax', 'N = 2'),
      ...localPackage('vat', 'vat', 'N = 3'),
      ...localPackage('libs/plain', 'plain', 'N = 4'),
    });
    expect(await evaluate('[(m(name).N, version(name)) for name in ("shop", "tax", "vat", "plain")]')).toBe(
      "[(1, '1.0'), (2, '1.0'), (3, '1.0'), (4, '1.0')]",
    );
    // An editable package runs from its own folder, where it may keep files that its wheel lacks.
    expect(await evaluate('m("tax").__file__')).toBe(at('result/libs/sales tax/src/tax.py'));
    expect(readFileSync(at('result/requirements.txt'), 'utf8')).toContain('-e .');
  });

  test("run from their folder with only a setup.py, under Debian 12's pip and no wheel package", async () => {
    const oldPip = 'pip==23.0.1; python_version < "3.12"';
    execFileSync(preparedPython(), ['-m', 'pip', 'install', `--target=${at('old')}`, oldPip], { stdio: 'pipe' });
    writeFiles(at('old'), { 'wheel.py': 'raise ImportError' });
    const files = {
      'requirements.txt': '-e ./libs/tax',
      'libs/tax/setup.py': 'from setuptools import setup\nsetup(name="tax", version="1.0", py_modules=["tax"])',
      'libs/tax/tax.py': 'N = 2',
    };
    await build(files, { PYTHONPATH: at('old') });
    expect(installed()).toEqual(['tax-1.0']);
    expect(await evaluate('m("tax").__file__')).toBe(at('result/libs/tax/tax.py'));
  });

  testWith('git', 'may be a repository', async () => {
    writeFiles(at(), localPackage('repository', 'tax', 'N = 2'));
    const identity = ['-c', 'user.name=a', '-c', 'user.email=a@example.com'];
    for (const args of [['init'], ['add', '.'], [...identity, 'commit', '-m', 'a']])
      execFileSync('git', args, { cwd: at('repository'), stdio: 'ignore' });
    await build({ 'requirements.txt': `-e git+file://${at('repository')}#egg=tax` });
    rmSync(at('repository'), { recursive: true });
    expect(await evaluate('m("tax").N')).toBe('2');
  });

  test('may stand beside hashes, as in an exported lock file', async () => {
    const { filename, bytes } = makeWheel('rates', 'N = 1');
    const listing = (checksum: string) => `-e ./tax\n-f wheels\nrates==1.0 \\\n  --hash=sha256:${checksum}\n`;
    const files = { [`wheels/${filename}`]: bytes, ...localPackage('tax', 'tax', 'N = 2') };
    await build({ ...files, 'requirements.txt': listing(hash('sha256', bytes)) }, { PIP_NO_INDEX: '1' });
    expect(await evaluate('m("rates").N, m("tax").N')).toBe('1 2');
    const wrong = { 'requirements.txt': listing('0'.repeat(64)) };
    expect(await refusal(wrong, { PIP_NO_INDEX: '1' })).toMatch(/DO NOT MATCH THE HASHES/);
  });

  test.each([
    ['-e ../tax', /Line 2 of deps.txt depends on \.\.\/tax, which is not among the uploaded files.*--workspace/],
    ['-e tax', /depends on \.\/tax, which is not among/],
    ['tax @ file:///home/nobody/tax', /depends on \/home\/nobody\/tax, which is not among/],
    ['-r other.txt', /Line 2 of deps.txt includes other.txt, which is not among/],
  ])('must have been uploaded: %s', async (line, message) => {
    expect(await refusal({ 'requirements.txt': '-r deps.txt', 'deps.txt': `# Ours\n${line}` })).toMatch(message);
  });
});

describeWith('python', 'the cache', () => {
  test('spares a change to the source any install, and gives the bytes of a first build', async () => {
    const files = { 'requirements.txt': 'rates\n-e ./tax', 'main.py': '', ...localPackage('tax', 'tax', 'N = 1') };
    expect(await build(files, withIndex())).toMatch(INSTALLS);
    expect(await build({ 'main.py': 'N = 2' }, withIndex())).not.toMatch(INSTALLS);
    const cached = contentsOf(at('result'));
    expect(Object.values(contentsOf(at('cache'))).join()).not.toContain(index.password);
    await build({}, withIndex({ CACHE_DIR: '' }));
    expect(contentsOf(at('result'))).toEqual(cached);
  });

  test('follows a local package, its generated files and what it requires', async () => {
    await build({ 'requirements.txt': '-e ./tax', ...localPackage('tax', 'tax', 'N = 1', ['rates<2']) }, withIndex());
    const log = await build({ 'tax/src/tax.py': 'N = 2', 'tax/GENERATE': 'N = 3' }, withIndex());
    expect(log).toContain('The dependencies have not changed');
    expect(await evaluate('m("tax").N, m("tax_generated").N, version("rates")')).toBe('2 3 1.0');
    await build({ ...localPackage('tax', 'tax', 'N = 4', ['checker']), 'tax/VERSION': '1.1' }, withIndex());
    expect(installed()).toEqual(['checker-2.0', 'tax-1.1']);
  });

  test('follows nested files, archives and variables', async () => {
    const words = (source: string) => ({ 'words-1.0-py3-none-any.whl': makeWheel('words', source).bytes });
    const listing = { 'requirements.txt': '-r a/b.txt\n./words-1.0-py3-none-any.whl', 'a/b.txt': 'rates\n-c c.txt' };
    await build({ ...listing, 'a/c.txt': 'rates<2', ...words('N = 1') }, withIndex());
    await build({ 'a/c.txt': '' }, withIndex());
    expect(installed()).toEqual(['rates-2.0', 'words-1.0']);
    await build(words('N = 2'), withIndex());
    expect(await evaluate('m("words").N')).toBe('2');
    expect(await refusal({}, { PIP_INDEX_URL: index.url() })).toMatch(/pip could not install/);
  });
});

describeWith('python', 'a build command', () => {
  test("runs in the member's folder of the output, with the packages and their scripts", async () => {
    const files = { 'api/requirements.txt': 'rates\n-e ../tax', ...localPackage('tax', 'tax', 'N = 7') };
    const BUILD_COMMAND = 'rates > made.txt && python -c "import flask, tax; print(tax.N)" >> made.txt';
    const spoiling = `${BUILD_COMMAND} && echo "raise SystemExit" >> ../.packages/rates.py`;
    for (const command of [spoiling, BUILD_COMMAND]) {
      await build(files, withIndex({ BUILD_WORKSPACE: 'api', BUILD_COMMAND: command }));
      expect(readFileSync(at('result/api/made.txt'), 'utf8')).toBe('rates 2.0\n7\n');
    }
    expect(readFileSync(at('result/.packages/bin/rates'), 'utf8')).toMatch(/^#!\/usr\/bin\/env python3\n/);
  });

  test('fails the build', async () => {
    const log = await refusal({ 'main.py': '' }, { BUILD_COMMAND: 'echo no settings; exit 3' });
    expect(log).toMatch(/no settings\n.*exited with code 3.*--build-command/s);
  });
});

describeWith('python', 'a pyproject.toml without a lock file', () => {
  test('has its dependencies installed, without the groups and extras', async () => {
    const more = '[project.optional-dependencies]\ntest = ["checker"]\n[dependency-groups]\ndev = ["checker"]';
    const text = `\uFEFF${projectTable('shop', ['rates<2'], more)}`.replaceAll('\n', '\r\n');
    await build({ 'pyproject.toml': text }, withIndex());
    expect(installed()).toEqual(['rates-1.0']);
  });

  test.each([
    ['only configures tools', '[tool.black]\nline-length = 100'],
    ['is damaged', '[tool.black'],
    ['describes a package that cannot be built', projectTable('shop', [], '[build-system]\nrequires = ["missing"]')],
  ])('leaves requirements.txt in charge if it %s', async (_, text) => {
    await build({ 'pyproject.toml': text, 'requirements.txt': 'rates' }, withIndex());
    expect(installed()).toEqual(['rates-2.0']);
  });

  test.each([
    [projectTable('shop', [], 'requires-python = ">=4"'), /requires-python .* ">=4", but this .* Python 3\.\d+/],
    ['[project\n', /pyproject.toml is damaged.*line 1/],
    ['[project]\ndependencies = "flask"', /must be a list of strings/],
  ])('is refused with the cause (%#)', async (text, message) => {
    expect(await refusal({ 'pyproject.toml': text })).toMatch(message);
    expect(existsSync(at('result/.packages'))).toBe(false);
  });
});

describeWith('python', "another tool's lock file", () => {
  const LOCKS = {
    'Pipfile.lock': '{"default": {"Rates": {"version": "==1.0"}}}',
    'pdm.lock': '[[package]]\nname = "rates"\nversion = "1.0"',
    'pylock.toml': '[[packages]]\nname = "rates"\nversion = "1.0"',
  };

  test.each(Object.entries(LOCKS))('is never ignored: %s', async (name, text) => {
    const files = { [name]: text, 'pyproject.toml': projectTable('shop', ['rates']) };
    expect(await refusal(files)).toContain(`cannot install from ${name}`);
    expect(await refusal({ 'requirements.txt': 'rates' }, withIndex())).toContain(
      `installs rates 2.0, but ${name} locks it at 1.0`,
    );
  });

  test('lets a requirements.txt through that agrees with it', async () => {
    await build({ ...LOCKS, 'requirements.txt': 'rates==1.0' }, withIndex());
    expect(installed()).toEqual(['rates-1.0']);
  });
});

testWith('python', 'a lone script beside an app in a package is not taken for the function unasked', async () => {
  const files = {
    'seed.py': 'def main():\n    pass\n\nif __name__ == "__main__":\n    main()\n',
    'shop/main.py': 'app = FastAPI()\n',
  };
  expect(await refusal(files)).toContain('serve the app in shop/main.py, or to run seed.py');
  await build(files, { BUILD_ENTRYPOINT: 'shop.main:app' });
});
