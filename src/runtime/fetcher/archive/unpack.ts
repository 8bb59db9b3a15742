import { closeSync, cpSync, linkSync, mkdirSync, openSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import type { UnpackLimits } from '../../../api/protocol/internal.js';
import type { Sink } from './entry.js';
import { type ArchiveFormat, type Contents, walkArchive } from './walk.js';

/** Writes synchronously: a chunk reaches the page cache in less time than a trip to the thread pool takes. */
export function fileSink(file: string, executable: boolean): Sink {
  const fd = openSync(file, 'w', executable ? 0o755 : 0o644);
  let open = true;
  return {
    write: (chunk) => writeFileSync(fd, chunk),
    end() {
      if (open) closeSync(fd);
      open = false;
    },
  };
}

/** Unpacks into a new folder. After a failure the caller removes it. */
export async function unpack(
  archive: string,
  folder: string,
  { format, limits, signal }: { format: ArchiveFormat; limits: UnpackLimits; signal?: AbortSignal | undefined },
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
    if (entry.type === 'file') return (sink = fileSink(target, entry.executable));
    linkSync(path.join(folder, entry.target), target);
    return undefined;
  }).finally(() => sink?.end());

  // Links come last, so that nothing is ever written through one.
  for (const entry of contents.entries.values()) {
    if (entry.type === 'symlink') makeSymlink(entry.target, path.join(folder, entry.path));
  }
  return contents;
}

function makeSymlink(target: string, link: string): void {
  try {
    symlinkSync(target, link);
  } catch (error) {
    // Windows lets few users make links. A copy does nearly as well.
    if (process.platform !== 'win32' || (error as NodeJS.ErrnoException).code !== 'EPERM') throw error;
    cpSync(path.resolve(path.dirname(link), target), link, { recursive: true });
  }
}
