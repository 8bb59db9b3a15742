import { RUNTIME_ENV, STOP } from '../../../api/protocol/runtime.js';
import { FUNCTION_DEFAULTS } from '../../../api/resources/defaults.js';
import { describeError } from '../logs/describe-error.js';
import { log } from '../logs/frames.js';
import type { Instance } from './instance.js';
import { sleep, waitWhile, watchBackgroundWork } from './wait.js';

const SIGNALS = ['SIGTERM', 'SIGINT'];

type Listener = (signal: string) => unknown;

/** An app's own SIGTERM listener usually exits, so it is kept back until the calls have finished. */
function deferSignalListeners(): Listener[] {
  const deferred: Listener[] = [];
  process.on('newListener', (event: string | symbol, listener: Listener) => {
    if (typeof event !== 'string' || !SIGNALS.includes(event)) return;
    if (event === 'SIGTERM') deferred.push(listener);
    process.nextTick(() => process.off(event, listener));
  });
  return deferred;
}

async function finishCalls(instance: Instance): Promise<void> {
  const timeoutMs = 1000 * (instance.settings?.timeoutSeconds ?? FUNCTION_DEFAULTS.timeoutSeconds);
  const deadline = Math.max(instance.lastCallAt + timeoutMs, Date.now() + STOP.minCallsMs);
  // Calls that are already on their way get a refusal, which can be retried; a closed connection cannot.
  await sleep(STOP.refuseMs);
  await waitWhile(() => instance.calls > 0, deadline);
}

async function runHooks(instance: Instance, listeners: Listener[]): Promise<void> {
  await instance.loaded?.finishBackground?.();
  await instance.loaded?.onShutdown?.();
  if (listeners.length === 0) return;
  const working = watchBackgroundWork();
  await Promise.all(listeners.map((listener) => Promise.resolve(listener('SIGTERM'))));
  await waitWhile(working, Infinity);
}

async function stop(instance: Instance, listeners: Listener[]): Promise<void> {
  if (instance.draining) return;
  instance.draining = true;
  if (instance.loaded) {
    await finishCalls(instance);
    const overdue = sleep(STOP.hookMs).then(() => log('platform', `The shutdown hook took over ${STOP.hookMs} ms.`));
    await Promise.race([runHooks(instance, listeners), overdue]).catch((error: unknown) => {
      log('stderr', describeError(error).stack);
    });
  }
  process.exit(0);
}

export function stopWhenAsked(instance: Instance): void {
  const onAsked = () => void stop(instance, listeners);
  for (const signal of SIGNALS) process.on(signal, onAsked);
  const listeners = deferSignalListeners();
  if (process.env[RUNTIME_ENV.stopOnEof] === '1') process.stdin.on('end', onAsked).on('error', onAsked).resume();
}
