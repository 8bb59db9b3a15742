import { spawnSync } from 'node:child_process';
import { BUILD_LOG } from '../steps.js';

const MAX_OUTPUT_BYTES = 64 * 1024 * 1024;

/** Runs the `go` command and returns its standard output. Its messages go to the build's log. */
export function go(cwd: string, args: string[], failure: string): string {
  const { status, error, stdout } = spawnSync('go', args, {
    cwd,
    encoding: 'utf8',
    stdio: ['ignore', 'pipe', BUILD_LOG],
    maxBuffer: MAX_OUTPUT_BYTES,
    windowsHide: true,
  });
  if (error && 'code' in error && error.code === 'ENOENT') {
    throw new Error('Go was not found. Install it where the platform runs, with "go" on its PATH, and restart that.');
  }
  if (status !== 0) throw new Error(error ? `${failure} ${error.message}` : failure);
  return stdout;
}
