import { setTimeout as sleep } from 'node:timers/promises';

/** A pause in an instance's background work. It ends with the instance, whose folder is kept until that work is done. */
export async function pause(ms: number, ended?: AbortSignal): Promise<void> {
  await sleep(ms, undefined, { ref: false, signal: ended }).catch(() => undefined);
}
