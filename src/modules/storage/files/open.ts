import type { Config } from '../../platform/config/config.js';
import type { Log } from '../../platform/logging/log.js';
import type { FileStore } from './file-store.js';

/** The store that the settings choose, not yet started. The other one's library is never loaded. */
export async function openFileStore(config: Config, _log: Log): Promise<FileStore> {
  const { DiskFileStore } = await import('./disk-file-store.js');
  return new DiskFileStore(config.dataDir);
}
