import { fs, path } from '../node/builtins.js';
import { fileIn, type FunctionFolder } from '../node/loading/function-folder.js';
import { FunctionFault } from '../node/logs/describe-error.js';

const DEFAULT_NAMES = ['main.sh', 'index.sh', 'handler.sh', 'main', 'handler'];

function findInFolder(folder: string, entrypoint: string): string {
  const files = fs.readdirSync(folder).filter((name) => !name.startsWith('.') && fileIn(folder, name));
  const only = [files.filter((name) => name.endsWith('.sh')), files].filter((names) => names.length === 1).flat();
  for (const name of entrypoint ? [entrypoint, `${entrypoint}.sh`] : [...DEFAULT_NAMES, ...only]) {
    const file = fileIn(folder, name);
    if (file) return file;
  }
  const problem = entrypoint ? `The entrypoint "${entrypoint}" names no file.` : 'It is not clear which file to run.';
  const names = files.slice(0, 20).join(', ') || 'none';
  throw new FunctionFault(`${problem} Set the entrypoint to a script. Files in the top folder: ${names}.`);
}

/** A shell takes a byte order mark or a carriage return for part of a word. Archives often lose the mode, too. */
function makeRunnable(file: string): void {
  const bytes = fs.readFileSync(file);
  if (!bytes.includes(0)) {
    const text = bytes.toString('latin1');
    const clean = text.replace(/^\xEF\xBB\xBF/, '').replaceAll('\r\n', '\n');
    if (clean !== text) fs.writeFileSync(file, clean, 'latin1');
  }
  if ((fs.statSync(file).mode & 0o100) === 0) fs.chmodSync(file, 0o755);
}

/** Returns the path of the script or program to run. */
export function prepareScript({ folder, single }: FunctionFolder, entrypoint: string): string {
  const file = single ? path.join(folder, single.name ?? 'function.sh') : findInFolder(folder, entrypoint);
  if (single) fs.writeFileSync(file, single.bytes);
  const helpers = fs
    .readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile() && entry.name.endsWith('.sh'))
    .map((entry) => path.join(entry.parentPath, entry.name));
  for (const script of new Set([file, ...helpers])) makeRunnable(script);
  return file;
}
