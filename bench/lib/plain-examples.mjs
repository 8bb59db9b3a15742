// The examples as they run with no platform: installed and built once, and started as in production.
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import { connect } from 'node:net';
import path from 'node:path';
import { cachedFolder } from '../../scripts/lib/cache.mjs';
import { cleanEnv } from '../../test/support/bundle.mjs';
import { Daemon, freePorts } from '../../test/support/processes.mjs';
import { preparePython } from '../../test/support/python.mjs';
import { eventually } from '../../test/support/wait.mjs';
import { scratch, timeFirstAnswer } from './baselines.mjs';
import { copied } from './examples.mjs';

const HOST = '127.0.0.1';
/** Asking more often would take CPU from the server that is starting. */
const KNOCK_MS = 2;
const QUIETLY = ['--no-audit', '--no-fund', '--loglevel=error'];

function dependenciesOfExample() {
  const project = readFileSync(new URL('../../examples/fastapi/pyproject.toml', import.meta.url), 'utf8');
  return JSON.parse(/^dependencies = (\[.*\])$/m.exec(project)[1]);
}

const RECIPES = {
  node: () => ({
    program: process.execPath,
    steps: [
      ['npm', 'ci', '--include=dev', ...QUIETLY],
      ['npm', 'run', 'build'],
      ['npm', 'prune', '--omit=dev', ...QUIETLY],
    ],
    args: () => ['dist/main.js'],
  }),
  python: (python = preparePython()) => ({
    program: python,
    steps: [
      [python, '-m', 'pip', 'install', '--quiet', '--target=.packages', ...dependenciesOfExample()],
      [python, '-m', 'compileall', '-q', 'app'],
    ],
    args: (port) => ['-m', 'uvicorn', 'app.main:app', `--host=${HOST}`, `--port=${port}`],
    env: { PYTHONPATH: '.packages' },
  }),
};

function contentsOf(folder) {
  return readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => path.join(entry.parentPath, entry.name))
    .sort()
    .map((file) => [path.relative(folder, file), readFileSync(file, 'utf8')]);
}

async function knock(port) {
  const socket = connect(port, HOST);
  await once(socket, 'connect').finally(() => socket.destroy());
}

/** Installs the Nest or the FastAPI example, and gives a function that times a new process of it to its first answer. */
export function newProcessOf(defer, app) {
  const { program, steps, args, env } = RECIPES[app.runtime]();
  const inputs = [contentsOf(copied(app, scratch(defer)).source), steps];
  const cwd = cachedFolder(`bench-example-${app.name}`, inputs, (folder) => {
    console.error(`Installing the packages of ${app.name}...`);
    copied(app, folder);
    for (const [command, ...rest] of steps)
      execFileSync(command, rest, { cwd: folder, stdio: ['ignore', 'ignore', 'inherit'] });
  });
  async function start(port) {
    const server = new Daemon(program, args(port), { cwd, env: cleanEnv({ ...env, PORT: port }) }).spawn();
    const stop = () => server.stop('SIGKILL');
    defer(stop);
    await eventually(() => server.running && knock(port), { intervalMs: KNOCK_MS, timeoutMs: 30_000 }).catch(() => {
      throw new Error(`${app.name} did not start:\n${server.output}`);
    });
    return { url: `http://${HOST}:${port}/${app.call ?? ''}`, stop };
  }
  return async () => {
    const [port] = await freePorts(1);
    return timeFirstAnswer(() => start(port), app.answer(''));
  };
}
