import {
  chmodSync,
  closeSync,
  copyFileSync,
  cpSync,
  linkSync,
  mkdirSync,
  openSync,
  rmSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import path from 'node:path';
import type { UnpackLimits } from '../../../api/protocol/internal.js';
import type { Sink } from './entry.js';
import { type ArchiveFormat, type Contents, walkArchive } from './walk.js';

/** Writes synchronously: a chunk reaches the page cache in less time than a trip to the thread pool takes. */
export function fileSink(file: string, mode: number): Sink {
  const fd = openSync(file, 'w', mode);
  let open = true;
  return {
    write: (chunk) => writeFileSync(fd, chunk),
    end() {
      if (open) closeSync(fd);
      open = false;
    },
  };
}

interface UnpackOptions {
  format: ArchiveFormat;
  limits: UnpackLimits;
  signal?: AbortSignal | undefined;
  isReadOnly?: ((name: string) => boolean) | undefined;
}

/** Unpacks into a new folder. After a failure the caller removes it. */
export async function unpack(
  archive: string,
  folder: string,
  { format, limits, signal, isReadOnly }: UnpackOptions,
): Promise<Contents> {
  const made = new Set<string>();
  const makeFolder = (target: string): void => {
    if (!made.has(target)) mkdirSync(target, { recursive: true });
    made.add(target);
  };
  let sink: Sink | undefined;

  const contents = await walkArchive(archive, format, limits, (entry) => {
    signal?.throwIfAborted();
    const target = path.join(folder, entry.path);
    makeFolder(entry.type === 'folder' ? target : path.dirname(target));
    if (entry.type === 'folder' || entry.type === 'symlink') return undefined;
    if (made.has(target)) rmSync(target);
    made.add(target);
    if (entry.type === 'file') {
      return (sink = fileSink(target, (entry.executable ? 0o555 : 0o444) | (isReadOnly?.(entry.path) ? 0 : 0o200)));
    }
    const linked = path.join(folder, entry.target);
    if (isReadOnly?.(entry.path) === isReadOnly?.(entry.target)) linkSync(linked, target);
    else {
      // Two names of one file cannot have different modes.
      copyFileSync(linked, target);
      chmodSync(target, statSync(linked).mode ^ 0o200);
    }
    return undefined;
  }).finally(() => sink?.end());

  // Links come last, so that nothing is ever written through one.
  for (const entry of contents.entries.values()) {
    if (entry.type === 'symlink') makeSymlink(entry.target, path.join(folder, entry.path));
  }
  return contents;
}

export function makeSymlink(target: string, link: string): void {
  try {
    symlinkSync(target, link);
  } catch (error) {
    // Windows lets few users make links. A copy does nearly as well.
    if (process.platform !== 'win32' || (error as NodeJS.ErrnoException).code !== 'EPERM') throw error;
    cpSync(path.resolve(path.dirname(link), target), link, { recursive: true });
  }
}
