import { parse } from 'jsonc-parser';
import path from 'node:path';
import { objectOf, readProjectFile, stringsIn } from './node-workspaces.js';
import type { JsonObject } from '../json.js';

/** Reads it leniently, because the compiler reads it too and says where it is wrong. */
export const readTsconfig = (root: string, file: string): JsonObject =>
  objectOf(parse(readProjectFile(root, file) ?? '{}'));

/** Follows `extends`, and returns the project's own files on the way and the names of the packages that it ends in. */
export function tsconfigBases(root: string, file: string): { files: string[]; packages: string[] } {
  const files = new Set([file]);
  const packages: string[] = [];
  for (const one of files) {
    for (const base of stringsIn(readTsconfig(root, one).extends)) {
      if (!base.startsWith('.')) packages.push(base.split('/', base.startsWith('@') ? 2 : 1).join('/'));
      else files.add(path.posix.join(path.posix.dirname(one), base.replace(/(?<!\.jsonc?)$/, '.json')));
    }
  }
  return { files: [...files], packages };
}
