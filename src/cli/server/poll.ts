import { setTimeout as sleep } from 'node:timers/promises';
import { hasCode } from '../../api/errors.js';

const LONGEST_PAUSE_MS = 500;
const LONGEST_OUTAGE_MS = 60_000;

/** Asks until there is an answer. What is waited for goes on at the server, so a restart of it is sat out. */
export async function poll<T>(ask: () => Promise<T | undefined>): Promise<T> {
  let answeredAt = Date.now();
  for (let pause = 10; ; pause = Math.min(pause * 1.3, LONGEST_PAUSE_MS)) {
    try {
      const answer = await ask();
      if (answer !== undefined) return answer;
      answeredAt = Date.now();
    } catch (error) {
      if (!hasCode(error, 'unavailable', 'store_unavailable') || Date.now() - answeredAt > LONGEST_OUTAGE_MS)
        throw error;
    }
    await sleep(pause);
  }
}
