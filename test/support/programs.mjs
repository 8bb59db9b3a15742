import { existsSync } from 'node:fs';
import path from 'node:path';

/** The full path of the first of these programs that is on PATH. */
export function findProgram(...names) {
  const endings = process.platform === 'win32' ? ['.exe', '.cmd'] : [''];
  const folders = (process.env.PATH ?? '').split(path.delimiter).filter(Boolean);
  return names
    .flatMap((name) => folders.flatMap((folder) => endings.map((end) => path.join(folder, name + end))))
    .find(existsSync);
}
