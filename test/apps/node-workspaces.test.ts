import { test } from '@jest/globals';
import { type Tool, useMonorepoTest } from './node-monorepo.js';
import { APP_TIMEOUT_MS } from './support.js';

const checkMonorepo = useMonorepoTest();

const pnpm = {
  lock: ['pnpm', 'install', '--lockfile-only', '--ignore-scripts'],
  sibling: 'workspace:*',
  files: { 'pnpm-workspace.yaml': 'packages:\n  - apps/*\n  - libs/*\n' },
};
const berry = { lock: ['yarn', 'install', '--mode=update-lockfile'], sibling: 'workspace:^' };

test.each<Tool>([
  { package: 'npm', lock: ['npm', 'install', '--package-lock-only', '--ignore-scripts'], sibling: '*' },
  { package: 'pnpm@10', ...pnpm },
  { package: 'yarn@1', lock: ['yarn', 'install', '--ignore-scripts'], sibling: '^1.0.0' },
  { package: '@yarnpkg/cli-dist@4', ...berry },
])(
  'a member of a monorepo of $package is built from its lock file, and again without an install',
  checkMonorepo,
  APP_TIMEOUT_MS,
);
