import { mkdirSync } from 'node:fs';
import { homedir } from 'node:os';
import path from 'node:path';
import semver from 'semver';
import { dependenciesOf, localInputs, readProjectFile, siblingFor } from '../../../../api/runtimes/node-workspaces.js';
import { yarnEntries } from './lock-file.js';
import { type Driver, type Install, outOfDate, runInstall } from './manager.js';
import { npmSettings, withVariables } from './npmrc.js';

/** A yarn.lock holds download addresses, which Yarn, unlike npm, does not turn to the configured registry. */
const PUBLIC_ADDRESS = /^( {2}resolved ")https?:\/\/registry\.(?:yarnpkg\.com|npmjs\.org)\//gm;

/** `--frozen-lockfile` checks only the root of a monorepo, and takes an empty lock file for none. */
function checkLock({ project, manager }: Install, lock: string): void {
  const entries = yarnEntries(lock);
  for (const user of [project.top, ...project.members]) {
    for (const [name, range] of dependenciesOf({ ...user.manifest, peerDependencies: {} }, { dev: true })) {
      if (!semver.validRange(range) || siblingFor(project.members, user, [name, range])) continue;
      const version = entries.get(`${name}@${range}`);
      const isReplaced = JSON.stringify(project.top.manifest.resolutions ?? {}).includes(`${name}"`);
      if (version && (isReplaced || semver.satisfies(version, range, { includePrerelease: true }))) continue;
      throw outOfDate(manager, `, which asks for ${name}@${range}`);
    }
  }
}

function mutexIn(folder: string): string {
  mkdirSync(folder, { recursive: true });
  return path.join(folder, '.yarn-mutex');
}

export const yarnClassic: Driver = {
  variables: () => ({ SKIP_YARN_COREPACK_CHECK: '1', YARN_DISABLE_SELF_UPDATE_CHECK: 'true', YARN_IGNORE_PATH: '1' }),

  install(install) {
    const { project, dev, edits } = install;
    const { root, top, members, scratch } = project;
    const lock = readProjectFile(root, 'yarn.lock');
    const registry = withVariables(npmSettings(root).registry ?? '').replace(/\/+$/, '');
    if (lock !== undefined) checkLock(install, lock);
    if (lock && registry) edits.write('yarn.lock', lock.replace(PUBLIC_ADDRESS, `$1${registry}/`));
    // A namespace with a cache of its own has its own lock too, so that it waits for no other's install.
    const { XDG_CACHE_HOME: ownCaches } = process.env;
    // Yarn's cache takes two local tarballs of one name and version for the same, and is not safe for two at once.
    const cache = localInputs(root, [top, ...members]).some((file) => /\.(tgz|tar(\.gz)?)$/.test(file))
      ? ['--cache-folder', path.join(scratch, 'yarn')]
      : [
          '--mutex',
          `file:${mutexIn(ownCaches ?? homedir())}`,
          ...(ownCaches ? ['--cache-folder', path.join(ownCaches, 'yarn')] : []),
        ];
    const args = [
      ...['install', lock === undefined ? '--pure-lockfile' : '--frozen-lockfile', `--production=${String(!dev)}`],
      ...['--non-interactive', '--no-progress', '--ignore-engines', '--disable-pnp', ...cache],
    ];
    const env: Record<string, string> = registry ? { YARN_REGISTRY: registry } : {};
    return runInstall(install, args, { env, staleLock: /lockfile needs to be updated/ });
  },
};
