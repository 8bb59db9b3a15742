// A Go module may take other modules from folders outside its own, through a go.work or a `replace`.
import { existsSync, readFileSync, realpathSync } from 'node:fs';
import path from 'node:path';
import { globSync } from 'tinyglobby';
import { leadsOutside } from '../../api/runtimes/node-workspaces.js';
import { withSlashes } from './git.js';
import type { MemberNeeds } from './folder.js';

export const GO_MOD = 'go.mod';
const GO_WORK = 'go.work';
/** In either file, only a folder is written with a dot at its start. It follows `use` or `=>`, or starts a line. */
const FOLDER = /(?:^|\buse|\(|=>)[ \t]*(?:"(\.[^"\n]*)"|(\.[^\s)]*))/gm;

function read(folder: string, name: string): string {
  const file = path.join(folder, name);
  return existsSync(file) ? readFileSync(file, 'utf8').replace(/\/\/.*/g, '') : '';
}

const foldersIn = (folder: string, name: string): string[] =>
  [...read(folder, name).matchAll(FOLDER)]
    .map(([, quoted, bare = '']) => path.resolve(folder, quoted ?? bare))
    .filter((one) => existsSync(path.join(one, GO_MOD)));

const relative = (from: string, to: string): string => withSlashes(path.relative(from, to)) || '.';

/** Returns the nearest folder above a module, within its repository, that holds every module that it takes from a folder. */
export function goRootAround(folder: string): { root: string; workspace: string } | undefined {
  const module = realpathSync(folder);
  if (!existsSync(path.join(module, GO_MOD)) || existsSync(path.join(module, GO_WORK))) return undefined;
  const above: string[] = [];
  for (let one = module; !existsSync(path.join(one, '.git')) && path.dirname(one) !== one;) {
    above.push((one = path.dirname(one)));
  }
  // A module that has its dependencies in `vendor` needs no other folder.
  const replaced = existsSync(path.join(module, 'vendor')) ? [] : foldersIn(module, GO_MOD);
  const holdsReplaced = (one: string): boolean => !replaced.some((other) => leadsOutside(relative(one, other)));
  const root =
    above.find((one) => foldersIn(one, GO_WORK).includes(module)) ??
    (holdsReplaced(module) ? undefined : above.find(holdsReplaced));
  return root === undefined ? undefined : { root: path.relative('.', root) || '.', workspace: relative(root, module) };
}

function importsFrom(module: string, other: string): boolean {
  const name = /^\W*module\s+"?([^\s"]+)/m.exec(read(other, GO_MOD))?.[1];
  if (name === undefined) return false;
  return globSync('**/*.go', { cwd: module, absolute: true }).some((file) => {
    const text = readFileSync(file, 'utf8');
    return text.includes(`"${name}"`) || text.includes(`"${name}/`);
  });
}

/** `packages` are the module, and those that it imports. Of the other modules, Go reads only the go.mod and go.sum. */
export function goNeedsOf(top: string, member: string): MemberNeeds & { packages: string[] } {
  const root = path.resolve(top);
  const listed = [path.join(root, member), ...foldersIn(root, GO_WORK)];
  const all = [...new Set(listed.flatMap((one) => [one, ...foldersIn(one, GO_MOD)]))];
  const modules = all.filter((one) => !leadsOutside(relative(root, one)));
  const needed = new Set(modules.slice(0, 1));
  // The loop also visits what it adds.
  for (const module of needed) {
    for (const other of modules) if (!needed.has(other) && importsFrom(module, other)) needed.add(other);
  }
  const packages = [...needed].map((one) => relative(root, one));
  const manifests = modules.flatMap((one) => [GO_MOD, 'go.sum'].map((name) => relative(root, path.join(one, name))));
  const own = packages.includes('.')
    ? globSync('*', { cwd: root, dot: true, onlyFiles: false, expandDirectories: false })
    : [];
  const folders = [...packages.filter((one) => one !== '.'), ...own.map((name) => name.replace(/\/$/, ''))];
  return { packages, paths: [GO_WORK, 'go.work.sum', 'vendor', ...manifests, ...folders], otherMembers: [] };
}
