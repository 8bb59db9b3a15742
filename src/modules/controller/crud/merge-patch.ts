import { PlatformError } from '../../../api/errors.js';
import { isRecord } from '../../../api/resources/schema/rules.js';

/** Deeper than any resource, and shallow enough for the stack. */
const MAX_DEPTH = 16;

/** RFC 7396: objects merge, null removes, and anything else replaces. */
export function mergePatch(target: unknown, patch: unknown, depth = 0): unknown {
  if (!isRecord(patch)) return patch;
  if (depth > MAX_DEPTH) throw PlatformError.invalid({ field: 'body', message: 'is nested too deeply' });
  const merged = new Map(Object.entries(isRecord(target) ? target : {}));
  for (const [key, value] of Object.entries(patch)) {
    if (value === null) merged.delete(key);
    else merged.set(key, mergePatch(merged.get(key), value, depth + 1));
  }
  return Object.fromEntries(merged);
}
