import { spawn } from 'node:child_process';
import { existsSync } from 'node:fs';
import path from 'node:path';
import { BUILD_LOG } from '../steps.js';

export const NODE_FOLDER = path.dirname(process.execPath);
const MAX_KEPT_CHARACTERS = 64 * 1024;

export interface RunOptions {
  cwd: string;
  /** These are added to the build's own variables. */
  env?: Record<string, string>;
  /** These folders come first on PATH. */
  bins?: string[];
  /** The outcome has the output too, or alone. Without this, the program writes straight to the build's log. */
  capture?: 'too' | 'alone';
}

export interface Outcome {
  /** This tells how the program ended, unless it succeeded. */
  failure: string | undefined;
  /** This is the end of what it printed, if that was captured. */
  output: string;
}

function environment({ env, bins = [] }: RunOptions): NodeJS.ProcessEnv {
  // This spares node-gyp the download of headers that came with this Node.
  const prefix = path.dirname(NODE_FOLDER);
  const headers = existsSync(path.join(prefix, 'include/node/node.h')) && { npm_config_nodedir: prefix };
  // Scripts must find this very Node, which is the runtime's, or native modules may not load there.
  const PATH = [...bins, NODE_FOLDER, process.env.PATH].join(path.delimiter);
  return { ...headers, ...process.env, ...env, PATH };
}

/** Runs a program with its arguments, or a line in the shell. The platform bounds the time of the whole build. */
export function run(command: string[] | string, options: RunOptions): Promise<Outcome> {
  const shell = typeof command === 'string';
  const [program = '', ...args] = shell ? [command] : command;
  const settings = { cwd: options.cwd, env: environment(options), shell, windowsHide: true };
  const target = options.capture ? 'pipe' : BUILD_LOG;
  const child = spawn(program, args, { ...settings, stdio: ['ignore', target, target] });
  let output = '';
  for (const pipe of [child.stdout, child.stderr]) {
    pipe?.setEncoding('utf8').on('data', (text: string) => {
      output = (output + text).slice(-MAX_KEPT_CHARACTERS);
      if (options.capture === 'too') process.stdout.write(text);
    });
  }
  return new Promise((resolve, reject) => {
    child.on('error', (cause) => reject(new Error(`${program} could not be started (${cause.message}).`, { cause })));
    child.on('close', (code, signal) => {
      const failure = signal ? `was ended by ${signal}` : `exited with code ${String(code)}`;
      resolve({ failure: code === 0 ? undefined : failure, output });
    });
  });
}
