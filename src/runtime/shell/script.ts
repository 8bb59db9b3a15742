import type { SpecializeRequest } from '../../api/protocol/runtime.js';
import { isInPackages } from '../file-work/packages.js';
import { fs, path } from '../node/builtins.js';
import { fileIn, type FunctionFolder } from '../node/loading/function-folder.js';
import { FunctionFault } from '../node/logs/describe-error.js';

const DEFAULT_NAMES = ['main.sh', 'index.sh', 'handler.sh', 'main', 'handler'];

function findInFolder(folder: string, entrypoint: string): string {
  const find = (names: string[]) => names.map((name) => fileIn(folder, name)).find(Boolean);
  const named = find(entrypoint ? [entrypoint, `${entrypoint}.sh`] : DEFAULT_NAMES);
  if (named) return named;
  const visible = fs.readdirSync(folder).filter((name) => !name.startsWith('.'));
  const filesAmong = (names: string[]) => names.filter((name) => fileIn(folder, name));
  const only = (names: string[]) => (entrypoint || names.length !== 1 ? undefined : find(names));
  const script = only(filesAmong(visible.filter((name) => name.endsWith('.sh'))));
  if (script) return script;
  const files = filesAmong(visible);
  const program = only(files);
  if (program) return program;
  const problem = entrypoint ? `The entrypoint "${entrypoint}" names no file.` : 'It is not clear which file to run.';
  const names = files.slice(0, 20).join(', ') || 'none';
  throw new FunctionFault(`${problem} Set the entrypoint to a script. Files in the top folder: ${names}.`);
}

/** A shell takes a byte order mark or a carriage return for part of a word. Archives often lose the mode, too. */
function makeRunnable(file: string): void {
  const bytes = fs.readFileSync(file);
  const text = bytes.toString('latin1');
  const clean = bytes.includes(0) ? text : text.replace(/^\xEF\xBB\xBF/, '').replaceAll('\r\n', '\n');
  if (clean === text && (fs.statSync(file).mode & 0o100) !== 0) return;
  // It is replaced, not changed, as other instances may share it.
  const real = fs.realpathSync(file);
  fs.rmSync(real);
  fs.writeFileSync(real, clean, { encoding: 'latin1', mode: 0o755 });
}

function searchScripts(folder: string): string[] {
  return fs
    .readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile() && entry.name.endsWith('.sh'))
    .map((entry) => path.relative(folder, path.join(entry.parentPath, entry.name)))
    .filter((name) => !isInPackages(name));
}

/** Returns the path of the script or program to run. */
export function prepareScript({ folder, single }: FunctionFolder, order: SpecializeRequest): string {
  const file = single ? path.join(folder, single.name ?? 'function.sh') : findInFolder(folder, order.functionName);
  if (single) fs.writeFileSync(file, single.bytes);
  const helpers = (order.fission?.scripts ?? searchScripts(folder)).map((name) => path.join(folder, name));
  for (const script of new Set([file, ...helpers])) makeRunnable(script);
  return file;
}
