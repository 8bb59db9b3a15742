import path from 'node:path';
import { removeTree } from '../../file-work/copy-tree.js';
import type { Project } from './project.js';

/** Only the next build or a package manager would read these, and they are often larger than all the rest. */
const BUILD_CACHES = [
  ...['.next/cache', '.next/trace', '.next/trace-build', '.turbo', '.parcel-cache', '.nx/cache', '.angular/cache'],
  ...['node_modules/.cache', 'node_modules/.vite', 'node_modules/.vite-temp'],
  ...['.yarn/cache', '.yarn/unplugged', '.yarn/install-state.gz', '.pnp.cjs', '.pnp.loader.mjs', '.pnp.data.json'],
  ...['node_modules/.yarn-state.yml', 'node_modules/.package-map.json'],
];

export function removeBuildCaches({ root, top, built }: Project): void {
  for (const { folder } of new Set([top, ...built])) {
    for (const cache of BUILD_CACHES) removeTree(path.join(root, folder, cache));
  }
}
