import { existsSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import semver from 'semver';
import { stringify } from 'yaml';
import { type JsonObject, mergePatch } from '../../../../api/json.js';
import { readManifest, readProjectFile, readYaml } from '../../../../api/runtimes/node-workspaces.js';
import { manifestText } from '../files.js';
import { manifestFile } from '../project.js';
import { yarnEntries } from './lock-file.js';
import { type Driver, type Install, outOfDate, runInstall } from './manager.js';
import { npmSettings } from './npmrc.js';
import { ignoresScripts } from './script-policy.js';

const SETTINGS = '.yarnrc.yml';

/** Yarn 2 and later read no .npmrc, so its registries and tokens are put in their words. */
function settingsFromNpmrc(root: string): JsonObject {
  const { registry, cafile, ...others } = npmSettings(root);
  const [npmScopes, npmRegistries]: [JsonObject, JsonObject] = [{}, {}];
  const plainHosts = new Set<string>();
  const address = (url: string): string => {
    const host = /^http:\/\/([^/:]+)/.exec(url)?.[1];
    if (host) plainHosts.add(host);
    return url.replace(/\/+$/, '');
  };
  for (const [name, value = ''] of Object.entries(others)) {
    const scope = /^@(.+):registry$/.exec(name)?.[1];
    if (scope) npmScopes[scope] = { npmRegistryServer: address(value) };
    const [, place, kind] = /^(\/\/.+?)\/?:(_authToken|_auth)$/.exec(name) ?? [];
    // Yarn refuses to start if a variable without a default is not set.
    const secret = value.replace(/\$\{(\w+)\??\}/g, '$${$1:-}');
    if (place)
      npmRegistries[place] = { npmAlwaysAuth: true, [kind === '_auth' ? 'npmAuthIdent' : 'npmAuthToken']: secret };
  }
  return {
    ...{ npmScopes, npmRegistries, ...(registry && { npmRegistryServer: address(registry) }) },
    ...(cafile && { httpsCaFilePath: cafile }),
    unsafeHttpWhitelist: [...plainHosts],
  };
}

function writeSettings({ project, manager, edits }: Install): void {
  const { httpsCaFilePath, ...inherited } = settingsFromNpmrc(project.root);
  const authority = { [semver.major(manager.version) < 4 ? 'caFilePath' : 'httpsCaFilePath']: httpsCaFilePath };
  const defaults = { ...inherited, ...authority, enableScripts: !ignoresScripts(project) };
  // With hard links to Yarn's store, what a script writes would reach other functions.
  const settings = { ...readYaml(project.root, SETTINGS), nmMode: null };
  edits.write(SETTINGS, stringify(mergePatch(defaults, settings)));
}

/** Returns what a lock file takes from elsewhere. Yarn's own patches, and the form of a key, change with its version. */
function lockedVersions(lock: string): Map<string, string> {
  const entries = [...yarnEntries(lock)].filter(
    ([key, version]) => key !== '__metadata' && !key.includes('builtin<') && version !== '0.0.0-use.local',
  );
  return new Map(entries.map(([key, version]) => [key.replace(/@npm(:|%3A)/g, '@'), version]));
}

export const yarnBerry: Driver = {
  variables({ root }) {
    const { yarnPath } = readYaml(root, SETTINGS);
    const hasOwnYarn = typeof yarnPath === 'string' && existsSync(path.join(root, yarnPath));
    return {
      ...{ YARN_NODE_LINKER: 'node-modules', YARN_IGNORE_PATH: hasOwnYarn ? '0' : '1' },
      ...{ YARN_ENABLE_TELEMETRY: '0', YARN_ENABLE_IMMUTABLE_INSTALLS: '0', YARN_ENABLE_INLINE_BUILDS: '1' },
    };
  },
  stateFiles: ['yarn.lock', '.yarn/install-state.gz'],

  // `--immutable` would refuse a lock file that has more than is needed, as it does when members of a monorepo or
  // development packages are left out. So Yarn may drop entries, and the build fails if it adds or changes one.
  async install(install) {
    const { project, manager, dev, edits } = install;
    const { root, top, members } = project;
    writeSettings(install);
    const readVersions = () => lockedVersions(readProjectFile(root, 'yarn.lock') ?? '');
    const locked = readVersions();
    const checkLock = (): void => {
      const added = [...readVersions()].find(([key, version]) => locked.get(key) !== version);
      if (added && manager.lockFile) throw outOfDate(manager, `, which needs ${added[0]}`);
    };
    // Without a lock file, Yarn would look for the project's root further up.
    if (!manager.lockFile) writeFileSync(path.join(root, 'yarn.lock'), '');
    for (const one of dev ? [] : [top, ...members]) {
      edits.write(manifestFile(one), manifestText({ ...readManifest(root, one.folder), devDependencies: undefined }));
    }
    // This way no script of a package that is not locked gets to run.
    if (manager.lockFile && semver.major(manager.version) >= 3) {
      await runInstall(install, ['install', '--mode=update-lockfile'], {});
      checkLock();
    }
    await runInstall(install, ['install'], {});
    checkLock();
  },
};
