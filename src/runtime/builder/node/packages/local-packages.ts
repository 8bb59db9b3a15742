import { existsSync, mkdirSync, realpathSync, symlinkSync } from 'node:fs';
import path from 'node:path';
import semver from 'semver';
import {
  dependenciesOf,
  leadsOutside,
  localPathOf,
  type Package,
  siblingFor,
} from '../../../../api/runtimes/node-workspaces.js';
import { removeTree } from '../../../file-work/copy-tree.js';
import { manifestFile, type Project } from '../project.js';
import { findInstalled } from './tree.js';

function problemWith({ root, members }: Project, user: Package, [name, wanted]: [string, string]): string | undefined {
  const local = localPathOf(user.folder, wanted);
  if (local !== undefined) {
    // npm would link to a folder that is not there, and say nothing.
    const isThere = !leadsOutside(local) && existsSync(path.join(root, local));
    return isThere ? undefined : `is at ${wanted}, which is not among the uploaded files.`;
  }
  const sibling = siblingFor(members, user, [name, wanted]);
  if (!sibling) {
    if (!wanted.startsWith('workspace:')) return undefined;
    return 'is a package of a monorepo, and is not among the uploaded files. Deploy the folder from within its monorepo.';
  }
  const { version } = sibling.manifest;
  if (/^(\*?$|\w+:|[\w-]+\/)/.test(wanted)) return undefined;
  if (typeof version === 'string' && semver.satisfies(version, wanted)) return undefined;
  // A package manager would ask the registry, where anyone may have published that name.
  const has = typeof version === 'string' ? `is at version ${version}` : 'has no version';
  return `must be "${wanted}", but the package of that name in ${sibling.folder} ${has}. Make the two agree.`;
}

/** Refuses a dependency on a local package that an install would get wrong. */
export function checkLocalPackages(project: Project, dev: boolean): void {
  for (const user of [project.top, ...project.members]) {
    for (const dependency of dependenciesOf(user.manifest, { dev: true })) {
      const isUnused = !dev && !dependenciesOf(user.manifest, { dev }).some(([name]) => name === dependency[0]);
      // Even a development package that is not installed is looked up, unless it is named by its path.
      if (isUnused && localPathOf(user.folder, dependency[1]) !== undefined) continue;
      const problem = problemWith(project, user, dependency);
      if (problem) throw new Error(`${manifestFile(user)}: the dependency "${dependency[0]}" ${problem}`);
    }
  }
}

/** Where a package manager has put a copy of a sibling, that copy would miss the sibling's build. */
export function linkSiblings({ root, members, built }: Project): void {
  for (const user of built) {
    for (const dependency of dependenciesOf(user.manifest, { dev: true })) {
      const sibling = siblingFor(members, user, dependency);
      const link = sibling && findInstalled(root, path.join(root, user.folder), dependency[0]);
      if (!link) continue;
      const target = path.join(root, sibling.folder);
      if (realpathSync(link) === target) continue;
      removeTree(link);
      mkdirSync(path.dirname(link), { recursive: true });
      symlinkSync(path.relative(path.dirname(link), target), link, 'junction');
    }
  }
}
