import { expect, test } from '@jest/globals';
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, rmSync } from 'node:fs';
import { type AddressInfo, createServer } from 'node:net';
import path from 'node:path';
import { text } from 'node:stream/consumers';
import { pathToFileURL } from 'node:url';
import { SET_UP_PROGRAM } from '../../scripts/lib/python.mjs';
import { makeWheel } from '../support/archives.js';
import { describeWith, testWith } from '../support/needs.js';
import { preparedPython } from '../support/python.mjs';
import { useScratch, writeFiles } from '../support/scratch.js';

const at = useScratch();
const evaluate = (python: string, code: string) => execFileSync(python, ['-c', code]).toString().trim();
const environments = () => readdirSync(at('data')).filter((name) => !name.endsWith('.lock'));

function begin(python: string, { flags = [] as string[], env = {} } = {}) {
  const args = [SET_UP_PROGRAM, `--folder=${at('data')}`, `--requirements=${at('requirements.txt')}`, ...flags];
  const child = spawn(python, args, {
    env: { ...process.env, PIP_NO_INDEX: '1', PIP_FIND_LINKS: pathToFileURL(at('wheels')).href, ...env },
    stdio: ['ignore', 'pipe', 'inherit'],
    detached: true,
  });
  const reports = text(child.stdout).then((output) =>
    output
      .split('\n')
      .filter(Boolean)
      .map((line) => JSON.parse(line)),
  );
  return { child, reports };
}

const setUp = (...args: Parameters<typeof begin>) => begin(...args).reports;

function requireGreeting() {
  const { filename, bytes } = makeWheel('greeting', 'WORD = "hi"');
  writeFiles(at(), { [`wheels/${filename}`]: bytes, 'requirements.txt': '# A comment\ngreeting>=1,<2\n' });
}

/** Gives a Python with no packages, not even pip, and the folder for them. */
function barePython() {
  execFileSync(preparedPython(), ['-m', 'venv', '--without-pip', at('machine')]);
  const python = at('machine/bin/python');
  return { python, packages: evaluate(python, 'import site; print(site.getsitepackages()[0])') };
}

/** Runs the work with the settings for a package index that takes connections and never answers. */
async function withSilentIndex(work: (env: object, asked: Promise<unknown>) => Promise<void>) {
  const index = createServer((socket) => socket.on('error', () => undefined).resume());
  await once(index.listen(0, '127.0.0.1'), 'listening');
  const url = `http://127.0.0.1:${(index.address() as AddressInfo).port}`;
  await work({ PIP_NO_INDEX: '0', PIP_INDEX_URL: url }, once(index, 'connection')).finally(() => index.close());
}

describeWith('python', "Python's set-up", () => {
  test('takes a Python that has all as it is, and writes nothing', async () => {
    writeFiles(at(), { 'requirements.txt': 'flask>=3.0,<4\nabsent>=2; python_version < "3.5"\n' });
    expect(await setUp(preparedPython())).toEqual([{ python: preparedPython() }]);
    expect(readdirSync(at())).toEqual(['requirements.txt']);
  });

  test("installs what is missing once, even for two at a time, and keeps the machine's packages in reach", async () => {
    requireGreeting();
    const both = await Promise.all([setUp(preparedPython()), setUp(preparedPython())]);
    const [first, second] = both.map((reports) => reports.at(-1));
    expect(both.flat()).toContainEqual({ installing: expect.stringContaining(at('data')) });
    expect(second).toEqual({ python: first.python });
    expect(evaluate(first.python, 'import flask, greeting, pip; print(greeting.WORD)')).toBe('hi');
    rmSync(at('wheels'), { recursive: true });
    expect(await setUp(preparedPython())).toEqual([first]);
  });

  testWith('posix', 'brings its own pip, and makes up for a package that the machine has lost since', async () => {
    requireGreeting();
    const { python, packages } = barePython();
    writeFiles(packages, {
      'greeting.py': 'WORD = "theirs"',
      'greeting-1.0.dist-info/METADATA': 'Metadata-Version: 2.1\nName: greeting\nVersion: 1.0\n',
    });
    const word = async () =>
      evaluate((await setUp(python)).at(-1).python, 'import greeting, pip; print(greeting.WORD)');
    expect(await word()).toBe('theirs');
    for (const name of readdirSync(packages)) rmSync(path.join(packages, name), { recursive: true });
    expect(await word()).toBe('hi');
  });

  testWith('posix', 'begins again after a kill halfway', async () => {
    requireGreeting();
    await withSilentIndex(async (env, asked) => {
      const { child, reports } = begin(preparedPython(), { env });
      await asked;
      process.kill(-child.pid!, 'SIGKILL');
      await reports;
    });
    expect(environments()).toHaveLength(1);
    const [installing, { python }] = await setUp(preparedPython());
    expect(installing).toHaveProperty('installing');
    expect(evaluate(python, 'import greeting; print(greeting.WORD)')).toBe('hi');
  });

  test('gives up on an index that does not answer, and goes on with a Python that has Flask', async () => {
    writeFiles(at(), { 'requirements.txt': 'flask>=99\n' });
    await withSilentIndex(async (env) => {
      expect((await setUp(preparedPython(), { env, flags: ['--timeout=2'] })).at(-1)).toEqual({
        python: preparedPython(),
        problem: expect.stringContaining('did not finish within 2 s'),
      });
    });
    expect(environments()).toEqual([]);
  });

  testWith('posix', 'names the package that a Python without ensurepip needs', async () => {
    requireGreeting();
    const { python, packages } = barePython();
    writeFiles(packages, { 'debian.pth': 'import sys; sys.modules["ensurepip"] = None\n' });
    expect((await setUp(python)).at(-1)).toEqual({ problem: expect.stringMatching(/install python3-venv.*--python/) });
  });
});
