import { renameSync, writeFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { hasCode } from '../../api/errors.js';
import { TREE_FAILED_SUFFIX, TREE_WAIT_MS } from '../../api/protocol/runtime.js';
import { placingFailed } from './place.js';

const RETRY_MS = { first: 50, longest: 5000 };

/**
 * Brings the files of an instance that has started without them. It may be serving calls by now, so an outage of the
 * controller is waited out. If they cannot be had, the runtime is told why. Never rejects.
 */
export async function deliverLateTree(place: () => Promise<unknown>, tree: string, ended?: AbortSignal): Promise<void> {
  const deadline = performance.now() + TREE_WAIT_MS;
  for (let pause = RETRY_MS.first; !ended?.aborted; pause = Math.min(pause * 2, RETRY_MS.longest)) {
    try {
      await place();
      return;
    } catch (cause) {
      const error = placingFailed(cause);
      if (!hasCode(error, 'unavailable', 'store_unavailable') || performance.now() + pause > deadline) {
        return giveUp(tree, (error as Error).message);
      }
    }
    await sleep(pause, undefined, { ref: false });
  }
}

function giveUp(tree: string, reason: string): void {
  try {
    writeFileSync(`${tree}.reason`, reason);
    renameSync(`${tree}.reason`, tree + TREE_FAILED_SUFFIX);
  } catch {
    // The runtime stops waiting by itself.
  }
}
