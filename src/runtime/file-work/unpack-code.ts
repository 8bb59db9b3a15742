import { renameSync, rmSync } from 'node:fs';
import path from 'node:path';
import type { UnpackLimits } from '../../api/protocol/internal.js';
import { rootOf } from '../fetcher/archive/root.js';
import { unpack } from '../fetcher/archive/unpack.js';
import type { ArchiveFormat } from '../fetcher/archive/walk.js';
import { isInPackages } from './packages.js';

const BLOCK_BYTES = 4096;
/** Past this, the runtime is left to search. */
const MAX_SCRIPTS = 1000;

export interface UnpackJob {
  archive: string;
  target: string;
  format: ArchiveFormat;
  limits: UnpackLimits;
  entrypoint: string | undefined;
  /** Takes the right to write from the files of packages, so that instances can share them. */
  protectPackages?: boolean;
}

/** What a runtime is told about code that is in place. */
export interface Placed {
  scripts?: string[] | undefined;
}

export interface Unpacked extends Placed {
  /** The room that it takes on a disk, and the part of that which is not the files of packages. */
  bytes: number;
  ownBytes: number;
}

/** Has an archive appear as the folder `target` in one step. After a failure nothing is left. */
export async function unpackCode(job: UnpackJob, signal?: AbortSignal): Promise<Unpacked> {
  const { archive, target, format, limits, entrypoint, protectPackages } = job;
  const unpacked = `${target}.unpacked`;
  try {
    const isReadOnly = protectPackages ? isInPackages : undefined;
    const contents = await unpack(archive, unpacked, { format, limits, signal, isReadOnly });
    const root = rootOf(contents, entrypoint);
    renameSync(path.join(unpacked, root), target);

    const scripts: string[] = [];
    let [bytes, ownBytes] = [0, 0];
    for (const entry of contents.entries.values()) {
      const size = entry.type === 'file' ? Math.ceil(entry.size / BLOCK_BYTES) * BLOCK_BYTES : BLOCK_BYTES;
      bytes += size;
      if (entry.type === 'file' && isInPackages(entry.path)) continue;
      ownBytes += size;
      const isFile = entry.type === 'file' || entry.type === 'hardlink';
      if (isFile && entry.path.endsWith('.sh')) scripts.push(path.posix.relative(`/${root}`, `/${entry.path}`));
    }
    return { scripts: scripts.length > MAX_SCRIPTS ? undefined : scripts, bytes, ownBytes };
  } finally {
    rmSync(unpacked, { recursive: true, force: true });
  }
}
