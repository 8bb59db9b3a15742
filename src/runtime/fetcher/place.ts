import { createHash } from 'node:crypto';
import { renameSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import path from 'node:path';
import { hasCode, messageOf, PlatformError } from '../../api/errors.js';
import { rootOf } from './archive/root.js';
import { fileSink, unpack } from './archive/unpack.js';
import type { Delivery } from './redeem.js';

/**
 * Downloads code, checks it and moves it to `target` in one step: a file as it is, an archive as a folder.
 * Nothing is synced to disk, as the code does not outlive its instance.
 */
export async function placeCode(delivery: Delivery, target: string, signal?: AbortSignal): Promise<void> {
  const { format, limits, entrypoint } = delivery.manifest;
  const download = `${target}.download`;
  const unpacked = `${target}.unpacked`;
  const cleanUp = () => Promise.allSettled([download, unpacked].map((at) => rm(at, { recursive: true, force: true })));
  try {
    await save(delivery, download);
    if (format === 'file') {
      renameSync(download, target);
      return;
    }
    const root = rootOf(await unpack(download, unpacked, { format, limits, signal }), entrypoint);
    renameSync(path.join(unpacked, root), target);
    void cleanUp();
  } catch (cause) {
    delivery.discard();
    await cleanUp();
    signal?.throwIfAborted();
    if (hasCode(cause, 'unavailable')) throw cause;
    const code = cause instanceof PlatformError ? 'function_load_failed' : 'unavailable';
    throw new PlatformError(code, `The code could not be put in place: ${messageOf(cause)}`, { cause });
  }
}

async function save({ manifest, bytes }: Delivery, file: string): Promise<void> {
  const hash = createHash('sha256');
  // A single file may be a script or a program.
  const sink = fileSink(file, true);
  let size = 0;
  try {
    for await (const chunk of bytes) {
      size += chunk.length;
      if (size > manifest.size) break;
      hash.update(chunk);
      sink.write(chunk);
    }
  } finally {
    sink.end();
  }
  if (size !== manifest.size || hash.digest('hex') !== manifest.sha256) {
    throw new PlatformError('unavailable', 'The downloaded code does not match its size and checksum.');
  }
}
