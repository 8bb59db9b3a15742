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

/** Says that a suite is skipped for lack of something. In CI nothing may be lacking. */
export function reportSkip(suite, lacking) {
  if (process.env.CI) throw new Error(`${suite} needs ${lacking}, and CI may skip nothing.`);
  process.stderr.write(`SKIPPED: ${suite}, which needs ${lacking}.\n`);
}
