// This file runs what only a shell can run of a project's start script.
import type { SpecializeRequest } from '../../../api/protocol/runtime.js';
import { logOutput } from '../../server/child-output.js';
import type { Command } from '../../server/process-groups.js';
import { prepareForCommand, serveCommand } from '../../server/serve-command.js';
import { path } from '../builtins.js';
import { log } from '../logs/frames.js';
import type { LoadedFunction } from '../server/language.js';
import { type FunctionFolder, programFolders } from './function-folder.js';

const inShell = (line: string): Command =>
  process.platform === 'win32' ? ['cmd.exe', '/d', '/s', '/c', line] : ['/bin/sh', '-c', line];

/** A script finds the programs of the project's packages, as under npm, and the Node that they were built for. */
function pathFor(place: FunctionFolder): string {
  return [...programFolders(place), path.dirname(process.execPath), process.env['PATH'] ?? ''].join(path.delimiter);
}

export function serveStartCommand(
  line: string,
  place: FunctionFolder,
  spec: SpecializeRequest,
): Promise<LoadedFunction> {
  log('platform', `Running ${line}`);
  process.env['PATH'] = pathFor(place);
  return serveCommand(inShell(line), spec);
}

/** Runs a step to its end, with its output in the log. The time that a load may take bounds it. */
export async function runStep(line: string, place: FunctionFolder): Promise<{ status: number | null; tail: string }> {
  const { groups } = await prepareForCommand();
  const child = groups.start(inShell(line), { ...process.env, PATH: pathFor(place) });
  child.stdin.end();
  const tail = logOutput(child);
  return new Promise((resolve, reject) => {
    child.on('error', reject).on('close', (status) => resolve({ status, tail: tail() }));
  });
}
