// The CLI uploads what a package of a monorepo needs, and the builder builds just that, so both read the monorepo here.
import { existsSync, readFileSync, statSync } from 'node:fs';
import { createRequire } from 'node:module';
import path from 'node:path';
import type * as Glob from 'tinyglobby';
import type * as Yaml from 'yaml';
import { messageOf } from '../errors.js';
import { isJsonObject, type JsonObject } from '../json.js';
import { decodeManifest } from '../text.js';
import { type PackageManifest, parseManifest } from './node-project.js';

/** Most deploys are of no monorepo, so they do not wait for the libraries that reading one takes. */
const load = createRequire(import.meta.url);

export const PNPM_WORKSPACE = 'pnpm-workspace.yaml';

/** This maps the name of each lock file to the package manager that writes it. */
export const LOCK_FILES = {
  'npm-shrinkwrap.json': 'npm',
  'package-lock.json': 'npm',
  'pnpm-lock.yaml': 'pnpm',
  'yarn.lock': 'yarn',
  'bun.lock': 'bun',
  'bun.lockb': 'bun',
} as const;

/** Beside package.json and the lock file, these files and folders at the root decide what is installed. */
export const INSTALL_SETTINGS = [
  ...['.npmrc', PNPM_WORKSPACE, '.pnpmfile.cjs', '.pnpmfile.mjs', 'patches'],
  ...['.yarnrc', '.yarnrc.yml', '.yarn/releases', '.yarn/plugins', '.yarn/patches'],
];

export interface Package {
  /** This is the path from the root, with forward slashes. The root's own is `.`. */
  folder: string;
  manifest: PackageManifest;
}

// `statSync` alone would throw for a path that leads through a file.
export const isFile = (file: string): boolean => existsSync(file) && statSync(file).isFile();
export const isFolder = (file: string): boolean => existsSync(file) && statSync(file).isDirectory();

/** Returns the text of a file below the root, if there is such a file. */
export function readProjectFile(root: string, file: string): string | undefined {
  const whole = path.join(root, file);
  return isFile(whole) ? decodeManifest(readFileSync(whole), file) : undefined;
}

/** Reads a file with `parser`, whose error then names the file. */
export function parseProjectFile<T>(root: string, file: string, parser: (text: string) => T): T | undefined {
  const text = readProjectFile(root, file);
  try {
    return text === undefined ? undefined : parser(text);
  } catch (cause) {
    // The later lines quote the file, which may hold a token.
    throw new SyntaxError(`${file} is not valid: ${messageOf(cause).replace(/:?\n.*/s, '')}`, { cause });
  }
}

export const readManifest = (root: string, folder = '.'): PackageManifest | undefined =>
  parseProjectFile(root, path.posix.join(folder, 'package.json'), parseManifest);

export const objectOf = (value: unknown): JsonObject => (isJsonObject(value) ? value : {});

export const readYaml = (root: string, file: string): JsonObject =>
  objectOf(parseProjectFile(root, file, (text): unknown => (load('yaml') as typeof Yaml).parse(text)));

/** Returns every string in a parsed value, however deep. */
export function stringsIn(value: unknown): string[] {
  if (typeof value === 'string') return [value];
  return typeof value === 'object' && value !== null ? Object.values(value).flatMap(stringsIn) : [];
}

export const leadsOutside = (file: string): boolean => /^(\.\.(\/|$)|\/|[a-z]:)/i.test(file);

/** Returns the folders of the packages that a root's `workspaces` or pnpm-workspace.yaml lists. */
export function memberFolders(root: string): string[] {
  const { workspaces } = readManifest(root) ?? {};
  const listed = isJsonObject(workspaces) ? workspaces.packages : workspaces;
  const patterns = stringsIn(readYaml(root, PNPM_WORKSPACE).packages ?? listed).map(
    (pattern) => `${pattern.replaceAll('\\', '/').replace(/\/+$/, '')}/package.json`,
  );
  if (patterns.length === 0) return [];
  const { globSync } = load('tinyglobby') as typeof Glob;
  return globSync(patterns, { cwd: root, ignore: ['**/node_modules/**'], expandDirectories: false })
    .map((file) => path.posix.dirname(file))
    .filter((folder) => folder !== '.' && !leadsOutside(folder))
    .sort();
}

export const readMembers = (root: string): Package[] =>
  memberFolders(root).map((folder) => ({ folder, manifest: readManifest(root, folder) ?? {} }));

/** Returns the names and version ranges of what a package depends on. */
export function dependenciesOf(manifest: PackageManifest, { dev }: { dev: boolean }): [string, string][] {
  const { peerDependencies, devDependencies, dependencies, optionalDependencies } = manifest;
  const all = { ...peerDependencies, ...(dev && devDependencies), ...dependencies, ...optionalDependencies };
  return Object.entries(all).filter((entry): entry is [string, string] => typeof entry[1] === 'string');
}

/** Returns the path from the root that a dependency such as `file:../a` or `patch:a@1#./a.patch` names. */
export function localPathOf(folder: string, wanted: string): string | undefined {
  const written =
    /^(?:(?:file|link|portal):|(?:workspace:)?(?=\.\.?\/))(.*)/.exec(wanted)?.[1] ??
    /^patch:.*#(?:optional!)?(.+?\.(?:patch|diff))/.exec(wanted)?.[1];
  if (written === undefined) return undefined;
  const file = written.replaceAll('\\', '/');
  if (file.startsWith('/')) return file;
  return path.posix.join(file.startsWith('~/') ? '.' : folder, file.replace(/^~\//, ''), '.').replace(/\/$/, '');
}

/** Returns the member of the monorepo that a dependency of `user` stands for, if any. */
export function siblingFor(members: Package[], user: Package, [name, wanted]: [string, string]): Package | undefined {
  if (wanted.startsWith('npm:')) return undefined;
  const local = localPathOf(user.folder, wanted);
  if (local !== undefined) return members.find(({ folder }) => folder === local);
  const alias = /^workspace:(@?[^@]+)@/.exec(wanted)?.[1];
  return members.find(({ manifest }) => manifest.name === (alias ?? name));
}

/** Returns these packages and all the members that they depend on, each after those that it needs. */
export function withSiblings(members: Package[], packages: Package[], options: { dev: boolean }): Package[] {
  const seen = new Set<Package>();
  const visit = (user: Package): Package[] => {
    if (seen.has(user)) return [];
    seen.add(user);
    const siblings = dependenciesOf(user.manifest, options).flatMap((one) => siblingFor(members, user, one) ?? []);
    return [...siblings.flatMap(visit), user];
  };
  return packages.flatMap(visit);
}

/** Returns the paths of the local packages, tarballs and patches that an install of these packages reads. */
export function localInputs(root: string, packages: Package[]): string[] {
  const { catalog, catalogs, overrides, patchedDependencies } = readYaml(root, PNPM_WORKSPACE);
  const patches = [patchedDependencies, objectOf(readManifest(root)?.pnpm).patchedDependencies];
  const found = new Set(stringsIn(patches).map((file) => path.posix.normalize(file)));
  const visit = (folder: string, ranges: unknown): void => {
    for (const local of stringsIn(ranges).flatMap((wanted) => localPathOf(folder, wanted) ?? [])) {
      if (found.has(local) || leadsOutside(local)) continue;
      found.add(local);
      if (!isFolder(path.join(root, local))) continue;
      visit(local, dependenciesOf(readManifest(root, local) ?? {}, { dev: false }));
    }
  };
  visit('.', [catalog, catalogs, overrides]);
  for (const { folder, manifest } of packages) {
    const replaced = [manifest.overrides, manifest.resolutions, objectOf(manifest.pnpm).overrides];
    visit(folder, [dependenciesOf(manifest, { dev: true }), replaced]);
  }
  return [...found].filter((file) => !leadsOutside(file)).sort();
}
