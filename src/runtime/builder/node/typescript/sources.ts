import ignore from 'ignore';
import { existsSync } from 'node:fs';
import path from 'node:path';
import { isTypeScriptSource } from '../../../../api/runtimes/node-project.js';
import { readTsconfig } from '../../../../api/runtimes/node-tsconfig.js';
import type { Package } from '../../../../api/runtimes/node-workspaces.js';
import { filesBelow } from '../files.js';
import type { Project } from '../project.js';

/** Tests and the settings of development tools import what is not installed here. */
const NOT_FOR_PRODUCTION = /(^|\/)(tests?|__tests__)\/|\.(test|spec)\.\w+$|^[^/]+\.config\.\w+$/;

/** Returns the TypeScript files to start from, by their paths in the package. What they import is compiled too. */
export function findSources({ root, members }: Project, { folder }: Package): string[] {
  const { files, include, exclude } = readTsconfig(root, path.posix.join(folder, 'tsconfig.json'));
  const chosen = files || include ? matcher(files, include) : () => true;
  const excluded = matcher(exclude);
  const inner = members.map((member) => `${path.posix.relative(folder, member.folder)}/`);
  const everything = filesBelow(path.join(root, folder)).filter((file) => !inner.some((one) => file.startsWith(one)));
  const all = everything.filter(isTypeScriptSource);
  const wanted = all.filter((file) => chosen(file) && !excluded(file) && !NOT_FOR_PRODUCTION.test(file));
  // A tsconfig.json that only refers to others chooses nothing itself, and a lone file may be called anything.
  const hasScripts = everything.some((file) => /\.[cm]?js$/.test(file)) || members.length > 0;
  return wanted.length > 0 || hasScripts ? wanted : all;
}

/** Returns the tsconfig.json that is nearest above a file, within the project. */
export function tsconfigOf(root: string, file: string): string | undefined {
  const folder = path.dirname(path.resolve(root, file));
  const tsconfig = path.join(folder, 'tsconfig.json');
  if (existsSync(tsconfig)) return tsconfig;
  return folder.length > root.length ? tsconfigOf(root, folder) : undefined;
}

/** Once anchored, the patterns of a tsconfig.json mean what they do in a .gitignore. */
function matcher(...lists: unknown[]): (file: string) => boolean {
  const patterns = lists.flat().filter((pattern) => typeof pattern === 'string');
  const rules = ignore().add(patterns.map((pattern) => path.posix.join('/', pattern).replace(/^\/$/, '*')));
  return (file) => rules.ignores(file);
}
