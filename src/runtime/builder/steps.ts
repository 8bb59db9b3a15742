// The built-in builders that run on Node share these steps.
import { spawnSync } from 'node:child_process';
import { cpSync, existsSync } from 'node:fs';
import path from 'node:path';
import { messageOf } from '../../api/errors.js';
import { BUILD_ENV } from '../../api/protocol/build.js';

/** A builder and its programs write everything to standard output, since two pipes would not keep the lines in order. */
export const BUILD_LOG = 1;

/** Runs a builder on $SRC_PKG and $DEPLOY_PKG. What it throws becomes the last line of the build's log. */
export async function runBuilder(build: (source: string, output: string) => unknown): Promise<void> {
  try {
    const { SRC_PKG, DEPLOY_PKG } = process.env;
    if (!SRC_PKG || !DEPLOY_PKG) throw new Error('SRC_PKG and DEPLOY_PKG must name the source and output folders.');
    await build(SRC_PKG, DEPLOY_PKG);
  } catch (error) {
    console.log(messageOf(error));
    process.exitCode = 1;
  }
}

/** Copies the source, and returns the folder of the copy that the function is in. */
export function copySource(source: string, output: string): string {
  cpSync(source, output, { recursive: true, verbatimSymlinks: true });
  const workspace = process.env[BUILD_ENV.workspace] ?? '.';
  const project = path.join(output, workspace);
  if (!existsSync(project)) throw new Error(`The workspace "${workspace}" is not among the uploaded files.`);
  return project;
}

/** Runs the function's `buildCommand`, and tells whether it has one. */
export function runBuildCommand(cwd: string): boolean {
  const line = process.env[BUILD_ENV.command];
  if (line === undefined) return false;
  console.log(`Running ${line}`);
  const { status, signal } = spawnSync(line, {
    cwd,
    shell: true,
    stdio: ['ignore', BUILD_LOG, BUILD_LOG],
    windowsHide: true,
  });
  if (status === 0) return true;
  throw new Error(`The buildCommand ${signal ? `was ended by ${signal}` : `exited with status ${String(status)}`}.`);
}
