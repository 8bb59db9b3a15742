import { createHash } from 'node:crypto';
import { PlatformError } from '../../api/errors.js';
import type { Checksum } from '../../api/protocol/internal.js';
import { fileSink } from './archive/unpack.js';

/** Writes a download to a file, and fails unless it is what was promised. Nothing is synced: it is only a copy. */
export async function saveChecked(bytes: AsyncIterable<Buffer>, promised: Checksum, file: string): Promise<void> {
  const hash = createHash('sha256');
  // A single file may be a script or a program.
  const sink = fileSink(file, 0o755);
  let size = 0;
  try {
    for await (const chunk of bytes) {
      size += chunk.length;
      if (size > promised.size) break;
      hash.update(chunk);
      sink.write(chunk);
    }
  } finally {
    sink.end();
  }
  if (size !== promised.size || hash.digest('hex') !== promised.sha256) {
    throw new PlatformError('unavailable', 'The downloaded code does not match its size and checksum.');
  }
}
