import { renameSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { hasCode, messageOf, PlatformError } from '../../api/errors.js';
import { type Placed, unpackCode } from '../file-work/unpack-code.js';
import { saveChecked } from './download.js';
import type { Delivery } from './redeem.js';

/** Only an archive that is refused is the code's fault. */
export function placingFailed(cause: unknown): PlatformError {
  if (hasCode(cause, 'unavailable', 'store_unavailable', 'not_found')) return cause;
  const code = hasCode(cause, 'invalid_argument', 'payload_too_large') ? 'function_load_failed' : 'unavailable';
  return new PlatformError(code, `The code could not be put in place: ${messageOf(cause)}`, { cause });
}

/** Checks code that came with its manifest, and moves it to `target` in one step: a file as it is, an archive as a folder. */
export async function placeCode(
  delivery: Delivery,
  target: string,
  signal?: AbortSignal,
  unpack = unpackCode,
): Promise<Placed> {
  const { format, limits, entrypoint } = delivery.manifest;
  const archive = `${target}.download`;
  const cleanUp = () => rm(archive, { force: true }).catch(() => undefined);
  try {
    await saveChecked(delivery.bytes, delivery.manifest, archive);
    if (format === 'file') {
      renameSync(archive, target);
      return {};
    }
    const placed = await unpack({ archive, target, format, limits, entrypoint }, signal);
    void cleanUp();
    return placed;
  } catch (cause) {
    delivery.discard();
    await cleanUp();
    signal?.throwIfAborted();
    throw placingFailed(cause);
  }
}
