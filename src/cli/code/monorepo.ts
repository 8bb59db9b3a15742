import { existsSync, readdirSync, realpathSync } from 'node:fs';
import path from 'node:path';
import { ALL_RUNTIMES } from '../../api/runtimes/index.js';
import { INSTALL_SCRIPTS, scriptOf } from '../../api/runtimes/node-project.js';
import { tsconfigBases } from '../../api/runtimes/node-tsconfig.js';
import {
  INSTALL_SETTINGS,
  isFile,
  leadsOutside,
  localInputs,
  LOCK_FILES,
  memberFolders,
  type Package,
  PNPM_WORKSPACE,
  readManifest,
  readMembers,
  readProjectFile,
  siblingFor,
  dependenciesOf,
  withSiblings,
} from '../../api/runtimes/node-workspaces.js';
import type { MemberNeeds } from './folder.js';
import { withSlashes } from './git.js';
import { PYPROJECT, uvMembers } from './uv-workspace.js';

/** Members take these settings for their builds from the root. */
const BUILD_SETTINGS =
  /^(tsconfig.*\.json|(turbo|nx|lerna)\.jsonc?|\.(swcrc|babelrc.*|browserslistrc)|(babel|postcss|tailwind|prisma)\.config\.\w+)$/;
const OTHER_MANIFESTS = ALL_RUNTIMES.flatMap(({ name, manifests }) => (name === 'node' ? [] : manifests));

/** A broken package.json that lists no workspaces is not read, since it may belong to an unrelated project. */
export function isMonorepo(folder: string): boolean {
  if (existsSync(path.join(folder, PNPM_WORKSPACE))) return memberFolders(folder).length > 0;
  try {
    if (!readProjectFile(folder, 'package.json')?.includes('"workspaces"')) return false;
  } catch {
    return false;
  }
  return memberFolders(folder).length > 0;
}

/** A member that has a lock file of its own and needs no sibling, or is in another language, is a project by itself. */
function standsAlone(root: string, workspace: string): boolean {
  const has = (file: string): boolean => existsSync(path.join(root, workspace, file));
  if (OTHER_MANIFESTS.some(has)) return true;
  if (!Object.keys(LOCK_FILES).some(has)) return false;
  const member = { folder: workspace, manifest: readManifest(root, workspace) ?? {} };
  const members = readMembers(root);
  return !dependenciesOf(member.manifest, { dev: true }).some((one) => siblingFor(members, member, one));
}

/** Returns the monorepo that lists this folder as a member, if there is one within the folder's repository. */
export function monorepoAround(folder: string): { root: string; workspace: string } | undefined {
  const has = (name: string): boolean => existsSync(path.join(folder, name));
  // Packages that come with a Python project stand for a build that has been done.
  const [isNode, isPython] = [has('package.json'), has(PYPROJECT) && !has('.packages')];
  if (!isNode && !isPython) return undefined;
  const member = realpathSync(folder);
  for (let root = member; !existsSync(path.join(root, '.git')) && path.dirname(root) !== root;) {
    root = path.dirname(root);
    const workspace = withSlashes(path.relative(root, member));
    const found = { root: path.relative('.', root) || '.', workspace };
    if (isPython && uvMembers(root).includes(workspace)) return found;
    if (isNode && isMonorepo(root) && memberFolders(root).includes(workspace))
      return standsAlone(root, workspace) ? undefined : found;
  }
  return undefined;
}

/** Returns what a line for the shell names by its path. A script comes with its folder, from which it may load more. */
function pathsInScript(root: string, members: Package[], folder: string, line: string): string[] {
  const holdsMember = (one: string): boolean =>
    one === '.' || members.some((member) => `${member.folder}/`.startsWith(`${one}/`));
  return (line.match(/[\w@./-]+/g) ?? [])
    .map((word) => path.posix.join(folder, word).replace(/\/$/, ''))
    .filter((file) => !leadsOutside(file) && !holdsMember(file) && existsSync(path.join(root, file)))
    .map((file) => {
      const isScript = isFile(path.join(root, file)) && /\.([cm]?[jt]s|sh)$/.test(file);
      return isScript && !holdsMember(path.posix.dirname(file)) ? path.posix.dirname(file) : file;
    });
}

export interface NodeNeeds extends MemberNeeds {
  /** These are the member, and the siblings that it or the root depends on. */
  packages: Package[];
}

export function needsOf(root: string, workspace: string, buildCommand = ''): NodeNeeds {
  const members = readMembers(root);
  const top = { folder: '.', manifest: readManifest(root) ?? {} };
  // An install would ask the registry for any sibling that is missing, so those that the root names are needed too.
  const all = withSiblings(members, [top, ...members.filter(({ folder }) => folder === workspace)], { dev: true });
  const packages = all.filter((one) => one !== top);
  const namesIn = (folder: string): string[] => readdirSync(path.join(root, folder));
  const referred = all.flatMap((one) => {
    const scripts = [...INSTALL_SCRIPTS, ...(one === top ? [] : ['prebuild', 'build', 'postbuild'])];
    const lines = [
      ...scripts.map((name) => scriptOf(one.manifest, name)),
      one.folder === workspace ? buildCommand : '',
    ];
    const tsconfigs = namesIn(one.folder).filter((name) => /^tsconfig.*\.json$/.test(name));
    return [
      ...pathsInScript(root, members, one.folder, lines.join(' ')),
      ...tsconfigs.flatMap((name) => tsconfigBases(root, path.posix.join(one.folder, name)).files),
    ];
  });
  const paths = [
    ...['package.json', ...Object.keys(LOCK_FILES), ...INSTALL_SETTINGS],
    ...namesIn('.').filter((name) => BUILD_SETTINGS.test(name)),
    ...[...packages.map(({ folder }) => folder), ...localInputs(root, all), ...referred],
  ];
  const otherMembers = members.filter((one) => !packages.includes(one)).map(({ folder }) => folder);
  return { packages, paths, otherMembers };
}
