// A Python that has the runtime's packages and no others, for the tests and the benchmarks.
import { spawnSync } from 'node:child_process';
import path from 'node:path';
import { root } from './checkout.mjs';

export const SYSTEM_PYTHON = process.platform === 'win32' ? 'python' : 'python3';
export const SET_UP_PROGRAM = path.join(root, 'src', 'runtime', 'python', 'set_up.py');

/**
 * Runs the platform's own set-up, with the checkout's .cache in place of a data folder. Gives `{python}`, `{problem}`,
 * both if the machine's Python has to do, and neither on a machine without Python.
 */
export function setUpPython() {
  const args = [SET_UP_PROGRAM, '--isolated', `--folder=${path.join(root, '.cache')}`];
  const { status, stdout } = spawnSync(SYSTEM_PYTHON, args, { encoding: 'utf8', stdio: ['ignore', 'pipe', 'inherit'] });
  return status === 0 ? JSON.parse(stdout.trim().split('\n').at(-1)) : {};
}
