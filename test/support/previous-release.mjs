// The release that upgrades are tested from, taken from Git's history.
import { execFileSync, spawnSync } from 'node:child_process';
import { cachedFolder } from '../../scripts/lib/cache.mjs';
import { root } from '../../scripts/lib/checkout.mjs';

export const PREVIOUS_COMMIT = '32cd8d6';

export const hasPreviousCommit = () =>
  spawnSync('git', ['cat-file', '-e', `${PREVIOUS_COMMIT}^{commit}`], { cwd: root }).status === 0;

/** Gives a folder with what that release's image and chart are made from. */
export function previousRelease() {
  return cachedFolder('previous-release', [PREVIOUS_COMMIT], (folder) => {
    // Jest and the linters would take its tests for ours.
    const files = [PREVIOUS_COMMIT, '.', ':!test', ':!*.spec.ts'];
    const input = execFileSync('git', ['archive', ...files], { cwd: root, maxBuffer: 2 ** 28 });
    execFileSync('tar', ['-xC', folder], { input });
  });
}
