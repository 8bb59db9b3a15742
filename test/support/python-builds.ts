// Runs the Python builder as the platform does, and gives it packages to install.
import { afterAll, beforeAll, expect } from '@jest/globals';
import { execFile } from 'node:child_process';
import { hash } from 'node:crypto';
import { once } from 'node:events';
import { cpSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, renameSync, rmSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import path from 'node:path';
import { makeWheel } from './archives.js';
import { BUNDLE, cleanEnv } from './bundle.mjs';
import { preparedPython } from './python.mjs';
import { useScratch, writeFiles } from './scratch.js';

const BUILDER = path.join(path.dirname(BUNDLE), 'runtime/builder/python');
/** A machine's first build may have to fetch uv or Poetry. */
export const PYTHON_BUILD_TIMEOUT_MS = 300_000;

type Files = Record<string, string | Buffer>;

function python(args: string[], cwd: string, env: object = {}): Promise<{ code: unknown; log: string }> {
  return new Promise((resolve) => {
    execFile(preparedPython(), args, { cwd, env: cleanEnv(env) }, (error, stdout, stderr) =>
      resolve({ code: error?.code ?? 0, log: stdout + stderr }),
    );
  });
}

/** Writes a project's lock file with the builder's own uv or Poetry, since such a file holds download addresses. */
export async function lock(tool: 'uv' | 'poetry', folder: string, env: object = {}): Promise<void> {
  const program = `
import subprocess, sys, tempfile, pathlib
sys.path.insert(0, sys.argv[1])
from fission_builder.managers.tools import POETRY, UV, installed_tool
from fission_builder.virtual_env import VirtualEnv
with tempfile.TemporaryDirectory() as scratch:
    tool = installed_tool(${tool.toUpperCase()}, pathlib.Path(scratch))
    env = VirtualEnv.create(pathlib.Path(scratch, "env"))
    uv = [tool.site_packages / "bin/uv", "lock", "--python", env.python]
    sys.exit(subprocess.call(${tool === 'uv' ? 'uv' : '[tool.python, "-m", "poetry", "lock"]'}, env=env.activated()))`;
  const locked = await python(['-B', '-c', program, BUILDER], folder, { POETRY_KEYRING_ENABLED: 'false', ...env });
  expect(locked).toMatchObject({ code: 0 });
}

/** Gives the files below a folder, by their paths in it. */
export function contentsOf(folder: string): Record<string, string> {
  const files = readdirSync(folder, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  const paths = files.map((entry) => path.join(entry.parentPath, entry.name));
  return Object.fromEntries(paths.map((file) => [path.relative(folder, file), readFileSync(file, 'latin1')]));
}

/** Each test has a project in `at('project')` and a cache. The newest result is in `at('result')`. */
export function usePythonBuilder() {
  const at = useScratch();

  /** Adds the files to the project, and builds a copy of it in a folder that is gone afterwards. */
  async function tryBuild(files: Files = {}, env: object = {}) {
    writeFiles(at('project'), files);
    const folder = mkdtempSync(at('build-'));
    const [SRC_PKG, DEPLOY_PKG, TMPDIR] = ['src', 'out', 'tmp'].map((name) => path.join(folder, name));
    cpSync(at('project'), SRC_PKG, { recursive: true });
    for (const empty of [DEPLOY_PKG, TMPDIR]) mkdirSync(empty);
    const downloads = Object.fromEntries(
      ['PIP', 'UV', 'POETRY'].map((tool) => [`${tool}_CACHE_DIR`, at('cache', tool)]),
    );
    const variables = { SRC_PKG, DEPLOY_PKG, TMPDIR, CACHE_DIR: at('cache'), ...downloads, ...env };
    const built = await python([path.join(BUILDER, 'main.py')], SRC_PKG, variables);
    rmSync(at('result'), { recursive: true, force: true });
    renameSync(DEPLOY_PKG, at('result'));
    rmSync(folder, { recursive: true });
    const result = Object.entries(contentsOf(at('result')));
    expect(result.filter(([, text]) => text.includes(folder)).map(([name]) => name)).toEqual([]);
    return built;
  }

  return {
    at,
    /** Gives the log of a build that must succeed. */
    async build(files?: Files, env?: object): Promise<string> {
      const { code, log } = await tryBuild(files, env);
      if (code !== 0) throw new Error(`The build failed:\n${log}`);
      return log;
    },
    /** Gives the log of a build that must fail, and not by a crash. */
    async refusal(files?: Files, env?: object): Promise<string> {
      const { code, log } = await tryBuild(files, env);
      expect({ code, log }).toEqual({ code: 1, log: expect.not.stringContaining('fission_builder') });
      return log;
    },
    /** Prints Python expressions that see only the result's packages. `m` imports a module. */
    async evaluate(expressions: string): Promise<string> {
      const imports = 'from importlib import import_module as m; from importlib.metadata import version';
      const program = `import site; site.addsitedir(".packages"); ${imports}; print(${expressions})`;
      return (await python(['-I', '-S', '-B', '-c', program], at('result'))).log.trim();
    },
    installed: (): string[] =>
      readdirSync(at('result/.packages')).flatMap((name) => /^(.*)\.dist-info$/.exec(name)?.[1] ?? []),
  };
}

/** Serves the packages `rates` and `checker`, to those who know the password. A test may publish further versions. */
export function usePrivateIndex() {
  const [username, password] = ['ci', 'an-index-password'];
  const wheels = new Map<string, Buffer>();
  const server = createServer(({ url = '', headers }, response) => {
    if (headers.authorization !== `Basic ${btoa(`${username}:${password}`)}`) return response.writeHead(401).end();
    const [, kind, name] = url.split('/');
    if (kind === 'files')
      return response.writeHead(200, { 'content-length': wheels.get(name)!.length }).end(wheels.get(name));
    const links = [...wheels]
      .filter(([file]) => file.startsWith(`${name}-`))
      .map(([file, bytes]) => `<a href="/files/${file}#sha256=${hash('sha256', bytes)}">${file}</a>`);
    response.writeHead(links.length > 0 ? 200 : 404, { 'content-type': 'text/html' }).end(links.join('\n'));
  });
  beforeAll(() => once(server.listen(0, '127.0.0.1'), 'listening'));
  afterAll(() => void server.close());
  const address = () => `127.0.0.1:${(server.address() as AddressInfo).port}/simple`;
  return {
    username,
    password,
    url: () => `http://${address()}`,
    urlWithPassword: () => `http://${username}:${password}@${address()}`,
    /** Replaces what the index has. */
    publish(...versions: string[]) {
      wheels.clear();
      for (const version of versions) {
        for (const name of ['rates', 'checker']) {
          const { filename, bytes } = makeWheel(name, `def main(): print("${name} ${version}")`, {
            version,
            script: true,
          });
          wheels.set(filename, bytes);
        }
      }
    },
  };
}

/** A package that pip builds with no download, as its build backend is among its files. Its version is in VERSION. */
export function localPackage(folder: string, name: string, source: string, requires: string[] = []): Files {
  const metadata = requires.map((requirement) => `Requires-Dist: ${requirement}\\n`).join('');
  return {
    [`${folder}/pyproject.toml`]: '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n',
    [`${folder}/VERSION`]: '1.0',
    [`${folder}/src/${name}.py`]: source,
    [`${folder}/backend.py`]: `
import os, zipfile

def build_wheel(folder, config_settings=None, metadata_directory=None):
    version = open("VERSION").read()
    stem = "${name}-" + version
    with zipfile.ZipFile(os.path.join(folder, stem + "-py3-none-any.whl"), "w") as wheel:
        wheel.write("src/${name}.py", "${name}.py")
        if os.path.exists("GENERATE"):
            wheel.writestr("${name}_generated.py", open("GENERATE").read())
        wheel.writestr(stem + ".dist-info/METADATA", f"Metadata-Version: 2.1\\nName: ${name}\\nVersion: {version}\\n${metadata}")
        wheel.writestr(stem + ".dist-info/WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\nTag: py3-none-any\\n")
        wheel.writestr(stem + ".dist-info/RECORD", "".join(name + ",,\\n" for name in [*wheel.namelist(), stem + ".dist-info/RECORD"]))
    return stem + "-py3-none-any.whl"
`,
  };
}

/** The start of a pyproject.toml. */
export const projectTable = (name: string, dependencies: string[] = [], more = ''): string =>
  `[project]\nname = "${name}"\nversion = "1.0"\ndependencies = ${JSON.stringify(dependencies)}\n${more}\n`;
