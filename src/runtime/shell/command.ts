import { spawnSync } from 'node:child_process';
import { fs, path } from '../node/builtins.js';
import { FunctionFault } from '../node/logs/describe-error.js';
import type { Command } from '../server/process-groups.js';

const SHELL = /^(ba|da|k|z|a)?sh(\.exe)?$/;
const DESCRIPTOR_PATH = /\/dev\/std|\/dev\/fd\/|\/proc\/self\/fd\//;

/**
 * Node connects a child by sockets, and Linux cannot open /dev/stdin or /dev/stderr on those. This puts real pipes
 * in between, and keeps the exit status.
 */
const THROUGH_PIPES = `exec 4>&1
exit "$( { cat | { { "$@" 3>&- 4>&-; echo $? >&3; } | cat >&4; } 2>&1 | cat >&2; } 3>&1 )"`;

/** Looks where the shebang says, and then on PATH: bash lies elsewhere on some systems, and always on Windows. */
function findInterpreter(wanted: string, script: string): string {
  if (path.isAbsolute(wanted) && fs.existsSync(wanted)) return wanted;
  const name = path.basename(wanted);
  const found = (process.env.PATH ?? '')
    .split(path.delimiter)
    .filter(Boolean)
    .map((folder) => path.join(folder, process.platform === 'win32' ? `${name}.exe` : name))
    .find((file) => fs.existsSync(file));
  if (!found) throw new FunctionFault(`${script}:1: it needs ${name}, which is not installed where functions run.`);
  return found;
}

function interpreterOf(source: string, script: string): Command {
  const words = (/^#!(.*)/.exec(source)?.[1] ?? '').split(/\s+/).filter(Boolean);
  if (path.basename(words[0] ?? '') === 'env') words.splice(0, words[1] === '-S' ? 2 : 1);
  const [program = '/bin/sh', ...args] = words;
  return [findInterpreter(program, script), ...args];
}

/** Shells name a place as `./x.sh: 3:` or `./x.sh: line 3:`. */
function withUsualLocation(message: string): string {
  return message.replace(/^(?:\.\/)?([^:\n]+): (?:line )?(\d+): /gm, '$1:$2: ');
}

function checkSyntax([program, ...args]: Command, script: string, source: string): void {
  // Options that a script sets as it runs can change the grammar, and what follows an `exit` may be a payload.
  if (!SHELL.test(path.basename(program)) || /\bextglob\b|\0/.test(source)) return;
  const { status, stderr } = spawnSync(program, ['-n', ...args, script], { encoding: 'utf8', timeout: 10_000 });
  if (status !== null && status !== 0) throw new FunctionFault(withUsualLocation(stderr.trim()));
}

/** Returns the command that runs a file from the function's folder. A script's syntax is checked on the way. */
export function commandFor(file: string): Command {
  const source = fs.readFileSync(file, 'latin1');
  if (source.includes('\0') && !source.startsWith('#!')) return [file];
  const name = path.relative('.', file).replaceAll(path.sep, '/');
  const interpreter = interpreterOf(source, name);
  checkSyntax(interpreter, `./${name}`, source);
  const command: Command = [...interpreter, `./${name}`];
  const needsPipes = process.platform === 'linux' && DESCRIPTOR_PATH.test(source);
  return needsPipes ? ['/bin/sh', '-c', THROUGH_PIPES, 'sh', ...command] : command;
}
