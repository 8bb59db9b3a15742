import { existsSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import semver from 'semver';
import { objectOf, PNPM_WORKSPACE, readManifest } from '../../../../api/runtimes/node-workspaces.js';
import { manifestText } from '../files.js';
import { type Driver, runInstall } from './manager.js';
import { npmrcText, npmVariable } from './npmrc.js';
import { scriptPolicy } from './script-policy.js';

/** Up to version 10 pnpm reads npm's variables, and after that its own. */
function asVariables(settings: Record<string, string | boolean>): Record<string, string> {
  return Object.fromEntries(
    Object.entries(settings).flatMap(([name, value]) =>
      ['npm', 'pnpm'].map((prefix) => [`${prefix}_config_${name}`, String(value)]),
    ),
  );
}

const ALWAYS = {
  // The version has been chosen already, and the packages installed.
  ...{ manage_package_manager_versions: false, package_manager_strict: false, pm_on_fail: 'ignore' },
  ...{ verify_deps_before_run: false, confirm_modules_purge: false, update_notifier: false },
};

const SELF_CONTAINED = {
  // The tree is moved, so it may neither link to the machine's store nor name its own path, as pnpm's shims do.
  ...{ enable_global_virtual_store: false, virtual_store_dir: 'node_modules/.pnpm' },
  prefer_symlinked_executables: process.platform !== 'win32',
  // The store serves every function, so what one project's scripts write must not get into it.
  ...{ package_import_method: 'clone-or-copy', side_effects_cache: false },
};

export const pnpm: Driver = {
  variables: ({ root }) =>
    // pnpm would otherwise join the workspace of whatever project holds the data folder.
    asVariables({ ...ALWAYS, ...(!existsSync(path.join(root, PNPM_WORKSPACE)) && { ignore_workspace: true }) }),

  install(install) {
    const { project, manager, dev, edits } = install;
    const { root, scratch } = project;
    edits.protect('pnpm-lock.yaml');
    edits.protect(PNPM_WORKSPACE);
    const allowsAll = semver.major(manager.version) >= 10 && !scriptPolicy(project, 'pnpm').isDeclared;
    if (allowsAll && semver.lt(manager.version, '10.9.0')) {
      const manifest = readManifest(root);
      const settings = { ...objectOf(manifest?.pnpm), neverBuiltDependencies: [] };
      edits.write('package.json', manifestText({ ...manifest, pnpm: settings }));
    }
    // pnpm fills in `${NPM_TOKEN}` only in the user's own settings.
    const userconfig = path.join(scratch, 'npmrc');
    writeFileSync(userconfig, npmrcText(root), { mode: 0o600 });
    if (existsSync(path.join(root, '.npmrc'))) edits.write('.npmrc', '');
    const registry = npmVariable('registry');
    // A namespace's builds get a PNPM_HOME of their own, which must also win over a store that the user's settings name.
    const { PNPM_HOME } = process.env;
    const env = asVariables({
      ...(PNPM_HOME && { store_dir: path.join(PNPM_HOME, 'store') }),
      ...{ ...SELF_CONTAINED, userconfig, npmrc_auth_file: userconfig, ...(registry && { registry }) },
      ...(allowsAll && { dangerously_allow_all_builds: true }),
      ...(!manager.lockFile && { link_workspace_packages: true }),
    });
    const args = [
      ...['install', manager.lockFile ? '--frozen-lockfile' : '--no-frozen-lockfile', '--reporter=append-only'],
      ...(dev ? [] : ['--prod']),
      ...(existsSync(path.join(root, PNPM_WORKSPACE)) ? [] : ['--ignore-workspace']),
    ];
    // With this value of NODE_ENV, older versions leave out the development packages.
    const mode = dev && process.env.NODE_ENV === 'production' && semver.major(manager.version) < 10;
    return runInstall(install, mode ? [...args, '--prod=false'] : args, {
      env,
      staleLock: /ERR_PNPM_(OUTDATED_LOCKFILE|LOCKFILE_CONFIG_MISMATCH)/,
    });
  },
};
