import semver from 'semver';
import { type Driver, runInstall } from './manager.js';
import { scriptPolicy } from './script-policy.js';
import { NPM_OPTIONS } from './tools.js';

export const npm: Driver = {
  variables: () => ({ npm_config_update_notifier: 'false', npm_config_logs_max: '0' }),

  install(install) {
    const { project, manager, dev, edits } = install;
    edits.protect('package-lock.json');
    // From version 12 on, npm runs no install script that the project has not allowed, and version 11 warns of that.
    const allowsAll = semver.gte(manager.version, '11.19.0') && !scriptPolicy(project, 'npm').isDeclared;
    const args = [
      ...[manager.lockFile ? 'ci' : 'install', dev ? '--include=dev' : '--omit=dev'],
      ...[...NPM_OPTIONS, '--prefix', project.root, ...(allowsAll ? ['--dangerously-allow-all-scripts'] : [])],
    ];
    return runInstall(install, args, { staleLock: /are in sync/ });
  },
};
