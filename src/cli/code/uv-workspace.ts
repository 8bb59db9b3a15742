// uv installs a member of a workspace from the root's lock file, which it checks against every member's pyproject.toml.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { parse } from 'smol-toml';
import { globSync } from 'tinyglobby';
import type { JsonObject } from '../../api/json.js';
import { isFile, leadsOutside, objectOf, parseProjectFile, stringsIn } from '../../api/runtimes/node-workspaces.js';
import type { MemberNeeds } from './folder.js';

export const PYPROJECT = 'pyproject.toml';
const HAS_WORKSPACE = /^\s*(\[tool\.uv\.)?workspace\b/m;

const tableAt = (table: JsonObject, ...keys: string[]): JsonObject =>
  keys.reduce((parent, key) => objectOf(parent[key]), table);

const readPyproject = (root: string, folder: string): JsonObject =>
  objectOf(parseProjectFile(root, path.posix.join(folder, PYPROJECT), (text): unknown => parse(text)));

/** Gives the name that a requirement such as `Shop_Core[db]>=1` starts with, in its one comparable spelling. */
const nameIn = (requirement: string): string =>
  (/[\w.-]+/.exec(requirement)?.[0] ?? '').replace(/[-_.]+/g, '-').toLowerCase();

/** Returns the members of the workspace whose root this is. A file that has no workspace may be broken, and is not read. */
export function uvMembers(root: string): string[] {
  if (!isFile(path.join(root, PYPROJECT)) || !HAS_WORKSPACE.test(readFileSync(path.join(root, PYPROJECT), 'utf8')))
    return [];
  const { members, exclude } = tableAt(readPyproject(root, '.'), 'tool', 'uv', 'workspace');
  const manifests = (patterns: unknown): string[] => stringsIn(patterns).map((one) => path.posix.join(one, PYPROJECT));
  return globSync(manifests(members), { cwd: root, ignore: manifests(exclude), expandDirectories: false })
    .map((file) => path.posix.dirname(file))
    .filter((folder) => folder !== '.' && !leadsOutside(folder))
    .sort();
}

/** Returns those of the strings in a project's settings that name a file or a folder of the workspace. */
function pathsAmong(root: string, folder: string, texts: string[]): string[] {
  return texts
    .map((text) => path.posix.join(folder, text, '.').replace(/\/$/, ''))
    .filter((file) => file !== '.' && !leadsOutside(file) && existsSync(path.join(root, file)));
}

/** `packages` are the member, and the siblings that it depends on. */
export function uvNeedsOf(root: string, member: string): MemberNeeds & { packages: string[] } {
  const projects = new Map(['.', ...uvMembers(root)].map((folder) => [folder, readPyproject(root, folder)]));
  const packages = new Set([member]);
  const paths = new Set(['uv.lock', 'uv.toml']);
  // Both loops also visit what they add.
  for (const folder of packages) {
    const pyproject = projects.get(folder) ?? {};
    const { dependencies, 'optional-dependencies': extras } = tableAt(pyproject, 'project');
    const listed = [dependencies, extras, tableAt(pyproject, 'build-system').requires];
    // Where its build backend works out the dependencies, only the sources tell which siblings may be among them.
    const sources = dependencies === undefined ? Object.keys(tableAt(pyproject, 'tool', 'uv', 'sources')) : [];
    const wanted = [...stringsIn(listed), ...sources].map(nameIn);
    for (const [other, { project }] of projects) {
      if (stringsIn(objectOf(project).name).some((name) => wanted.includes(nameIn(name)))) packages.add(other);
    }
    const above = stringsIn([pyproject.project, tableAt(pyproject, 'tool', 'hatch')]).filter((one) =>
      /^\.\.\//.test(one),
    );
    for (const file of [folder, ...pathsAmong(root, folder, above)]) paths.add(file);
  }
  for (const [folder, pyproject] of projects) {
    // uv has to build a project to learn its dynamic fields, if only to check the lock file.
    paths.add(tableAt(pyproject, 'project').dynamic ? folder : path.posix.join(folder, PYPROJECT));
    const { sources, index, 'find-links': links } = tableAt(pyproject, 'tool', 'uv');
    for (const file of pathsAmong(root, folder, stringsIn([sources, index, links]))) {
      paths.add(file);
      if (!projects.has(file)) projects.set(file, readPyproject(root, file));
    }
  }
  const otherMembers = uvMembers(root).filter((folder) => !paths.has(folder));
  if (paths.delete('.')) for (const name of readdirSync(root)) if (!otherMembers.includes(name)) paths.add(name);
  return { packages: [...packages], paths: [...paths], otherMembers };
}
