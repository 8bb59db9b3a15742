import { setTimeout as sleep } from 'node:timers/promises';
import type { PoolManagerClient } from '../../../api/clients/pool-manager-client.js';
import { hasCode, messageOf, PlatformError } from '../../../api/errors.js';
import type { LookupResult } from '../../../api/protocol/pool.js';
import type { VersionService, Waiter } from './version-service.js';

const RETRY_MS = 100;
/** How long a fault may last before calls hear of it: a hand-over or a lagging copy is over by then. */
const GRACE_MS = 2500;
const WATCHDOG_MS = 1000;

export interface LookupContext {
  client: Pick<PoolManagerClient, 'lookup'>;
  stream: { readonly silent: boolean };
  timeoutMs: number;
}

/**
 * Asks the pool manager for an instance, and turns the waiting calls away if there will be none. Never rejects.
 * `apply` puts an answer in force.
 */
export async function lookUp<W extends Waiter>(
  service: VersionService<W>,
  context: LookupContext,
  apply: (result: LookupResult) => void,
): Promise<LookupResult | undefined> {
  let failingSince: number | undefined;
  do {
    const askedAt = performance.now();
    try {
      const result = await ask(service, context);
      apply(result);
      if (service.starved) await sleep(RETRY_MS);
      return result;
    } catch (thrown) {
      const error = thrown instanceof PlatformError ? thrown : new PlatformError('internal_error', messageOf(thrown));
      failingSince ??= performance.now();
      const passing = hasCode(error, 'unavailable', 'store_unavailable', 'not_found', 'function_not_ready');
      if (passing && !context.stream.silent && performance.now() - failingSince < GRACE_MS) {
        await sleep(RETRY_MS);
        continue;
      }
      // The pool manager's patience ran out, but a call that came later has some of its own left.
      const cutOff = error.code === 'no_capacity' ? askedAt : Infinity;
      const doomed = service.starved ? service.queue.extract(({ arrivedAt }) => arrivedAt <= cutOff) : [];
      for (const call of doomed) call.turnAway(error);
      break;
    }
  } while (service.starved);
  return undefined;
}

/** A lookup may rightly take long, so only the stream can tell that the pool manager is frozen. */
async function ask<W extends Waiter>(service: VersionService<W>, context: LookupContext): Promise<LookupResult> {
  const { client, stream, timeoutMs } = context;
  const abort = new AbortController();
  const watchdog = setInterval(() => {
    if (stream.silent) abort.abort(new Error('it has fallen silent'));
  }, WATCHDOG_MS);
  try {
    return await client.lookup({ ...service.ref, avoid: service.shunned }, { signal: abort.signal, timeoutMs });
  } finally {
    clearInterval(watchdog);
  }
}
