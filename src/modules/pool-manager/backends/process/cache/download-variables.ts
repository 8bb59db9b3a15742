import path from 'node:path';
import { BUILDERS } from '../../../../../api/runtimes/index.js';

/** Each of these names a folder in which a package manager keeps what it has downloaded. None holds its settings. */
const DOWNLOAD_CACHES = [
  ...BUILDERS.flatMap(({ downloadCaches }) => downloadCaches ?? []),
  ...['npm_config_cache', 'PNPM_HOME', 'YARN_GLOBAL_FOLDER', 'GOMODCACHE', 'XDG_CACHE_HOME'],
];
const REPLACED = new Set(DOWNLOAD_CACHES.map((name) => name.toLowerCase()));

/** Points every package manager into the folder. `HOME` stays, so that they still find the user's registry settings. */
export function withDownloadsIn(folder: string, env: Record<string, string>): Record<string, string> {
  return Object.fromEntries([
    ...Object.entries(env).filter(([name]) => !REPLACED.has(name.toLowerCase())),
    ...DOWNLOAD_CACHES.map((name) => [name, path.join(folder, name.toLowerCase())] as const),
  ]);
}
