import { existsSync } from 'node:fs';
import path from 'node:path';
import semver from 'semver';
import {
  dependenciesOf,
  LOCK_FILES,
  objectOf,
  PNPM_WORKSPACE,
  readProjectFile,
} from '../../../../api/runtimes/node-workspaces.js';
import type { Project } from '../project.js';
import { disagreement, readLock } from './lock-file.js';
import type { ManagerName } from './manager.js';

export interface Choice {
  name: ManagerName;
  lockFile: string | undefined;
  /** The first of these versions or ranges that runs on this Node is used. With none, it is the npm beside Node. */
  versions: string[];
}

type Named = { name: string; version?: string | undefined } | undefined;
type LockFile = keyof typeof LOCK_FILES;

const isManager = (name: string): name is ManagerName => ['npm', 'pnpm', 'yarn'].includes(name);
const rangeOf = (value: unknown): string | undefined =>
  typeof value === 'string' && semver.validRange(value) ? value : undefined;

function declaredManager({ top: { manifest } }: Project): Named {
  const { packageManager, devEngines } = manifest;
  if (packageManager === undefined || packageManager === '') {
    const { name, version } = objectOf([objectOf(devEngines).packageManager].flat()[0]);
    return typeof name === 'string' ? { name, version: rangeOf(version) } : undefined;
  }
  const [, name, version] = (typeof packageManager === 'string' && /^(\w+)@([^+]+)/.exec(packageManager.trim())) || [];
  if (name && rangeOf(version)) return { name, version };
  throw new Error('package.json: "packageManager" must be a name and a version, such as "pnpm@10.18.0".');
}

/** Returns the one package manager whose settings the project has. */
function impliedManager({ root, top }: Project): string | undefined {
  const has = (file: string): boolean => existsSync(path.join(root, file));
  const signs = {
    pnpm: has(PNPM_WORKSPACE) || rangeOf(top.manifest.engines?.pnpm),
    yarn: has('.yarnrc.yml') || rangeOf(top.manifest.engines?.yarn),
  };
  const found = Object.entries(signs).filter(([, sign]) => sign);
  return found.length === 1 ? found[0]?.[0] : undefined;
}

/** Any of several lock files will do if they lock the same versions. */
function checkAgreement({ root, built }: Project, [first, ...others]: [LockFile, ...LockFile[]]): void {
  const wanted = built.flatMap(({ manifest }) => dependenciesOf(manifest, { dev: true }).map(([name]) => name));
  for (const other of others.filter((file) => LOCK_FILES[file] !== LOCK_FILES[first])) {
    const isBun = LOCK_FILES[other] === 'bun';
    const name = isBun ? undefined : disagreement(readLock(root, first), readLock(root, other), wanted);
    if (!isBun && name === undefined) continue;
    throw new Error(
      `The project has both ${first} and ${other}${name ? `, which disagree about "${name}"` : ''}. ` +
        'Delete the one that is out of use, or set "packageManager" in package.json.',
    );
  }
}

const locksIn = (folder: string): LockFile[] =>
  (Object.keys(LOCK_FILES) as LockFile[]).filter((file) => existsSync(path.join(folder, file)));

function chooseLock(project: Project, declared: Named): LockFile | undefined {
  const { root, app } = project;
  const found = locksIn(root);
  const [first, ...others] = found;
  if (first === undefined) {
    const [unread] = locksIn(path.join(root, app.folder));
    if (unread === undefined) return undefined;
    throw new Error(
      `${app.folder}/${unread} cannot be used, since a monorepo is installed from its root, which has no lock file. ` +
        `Run "${LOCK_FILES[unread]} install" there, and deploy again.`,
    );
  }
  const own = found.find((file) => LOCK_FILES[file] === (declared?.name ?? impliedManager(project)));
  if (own) return own;
  if (declared) {
    throw new Error(
      `package.json names ${declared.name} as its package manager, which cannot read ${first}. ` +
        `Run "${declared.name} install" to make its own lock file, or change "packageManager".`,
    );
  }
  checkAgreement(project, [first, ...others]);
  return first;
}

/** Four major versions of pnpm write format 9, and differ in how they record patches and settings. */
function pnpmVersions(lock: string, settings: string): string[] {
  const format = /^lockfileVersion: ['"]?(\d+)/m.exec(lock)?.[1];
  if (format === '5') return ['7'];
  if (format === '6') return ['8'];
  if (/^( {4}hash|pnpmfileChecksum|packageExtensionsChecksum): \w{26,32}\r?$/m.test(lock)) return ['9'];
  const isLater = /^---|^patchedDependencies:\r?\n.*: \w{64}\r?$/m.test(lock) || /^allowBuilds:/m.test(settings);
  return isLater ? ['11', '12'] : ['10'];
}

function yarnVersions(project: Project, lock: string | undefined): string[] {
  const format = /^__metadata:\r?\n {2}version: (\d+)/m.exec(lock ?? '')?.[1];
  if (format !== undefined) return Number(format) <= 6 ? ['3'] : ['4'];
  const isModern = existsSync(path.join(project.root, '.yarnrc.yml')) || usesWorkspaceProtocol(project);
  return !lock?.trim() && isModern ? ['4'] : ['1'];
}

const usesWorkspaceProtocol = ({ top, members }: Project): boolean =>
  [top, ...members].some(({ manifest }) =>
    dependenciesOf(manifest, { dev: true }).some(([, wanted]) => wanted.startsWith('workspace:')),
  );

export function chooseManager(project: Project): Choice {
  const { root, top } = project;
  const declared = declaredManager(project);
  const lockFile = chooseLock(project, declared);
  const unlocked = declared?.name ?? impliedManager(project) ?? (usesWorkspaceProtocol(project) ? 'yarn' : 'npm');
  const name = lockFile ? LOCK_FILES[lockFile] : unlocked;
  if (!isManager(name)) {
    throw new Error(
      `${lockFile ?? 'package.json'} is for ${name}, which builds do not use. Make a lock file with npm, pnpm or ` +
        `Yarn, and name that package manager in "packageManager" in package.json.`,
    );
  }
  if (lockFile) readLock(root, lockFile);
  const lock = lockFile && readProjectFile(root, lockFile);
  const pinned = declared?.version === undefined ? [] : [declared.version];
  if (name === 'npm') return { name, lockFile, versions: pinned };
  const readers =
    name === 'yarn'
      ? yarnVersions(project, lock)
      : pnpmVersions(lock ?? '', readProjectFile(root, PNPM_WORKSPACE) ?? '');
  // Both refuse to run if `engines` rules them out.
  const range = rangeOf(top.manifest.engines?.[name]) ?? '*';
  const allowed = readers.filter((major) => semver.subset(major, range));
  const narrowed = readers.filter((major) => semver.intersects(major, range)).map((major) => `${range} ${major}`);
  const fitting = [allowed, narrowed, [range]].find((list) => list.length > 0) ?? [];
  // pnpm 11 needs Node 22, and pnpm 12, which reads the same files, does not. Not every Yarn is in the registry.
  const major = String(semver.minVersion(pinned[0] ?? '0')?.major);
  const standIns = name === 'yarn' ? pinned.map(() => major) : major === '11' ? ['12'] : [];
  return { name, lockFile, versions: [...pinned, ...standIns, ...fitting] };
}
