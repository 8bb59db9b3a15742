import { RUNTIME_ENV, STOP } from '../../../api/protocol/runtime.js';
import { describeError } from '../logs/describe-error.js';
import { log } from '../logs/frames.js';
import type { RuntimeServer } from './http-server.js';
import type { Instance } from './instance.js';
import { sleep, waitWhile, watchBackgroundWork } from './wait.js';

const SIGNALS = ['SIGTERM', 'SIGINT'];
const POLL_MS = 50;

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

/** Returns the time by which calls, and what they have left running, must have finished. */
const deadlineOf = ({ calls, drainingSince = Infinity }: Instance): number =>
  Math.min(calls.lastAt, drainingSince) + calls.timeoutSeconds * 1000;

async function finishCalls(instance: Instance): Promise<void> {
  const { calls } = instance;
  const earliest = Date.now() + STOP.minCallsMs;
  // Calls that are already on their way get a refusal, which can be retried; a closed connection cannot.
  await sleep(STOP.refuseMs);
  const waits = () => (instance.wrappingUp ? calls.pressing : calls.size > 0);
  // Work in `waitUntil` has a limit of its own.
  const hasTime = () => Date.now() < Math.max(deadlineOf(instance), earliest) || calls.background > 0;
  await waitWhile(() => waits() && hasTime(), Infinity);
  if (calls.size > 0) log('platform', `The instance ends, and cuts ${calls.size} unfinished call(s).`);
}

/** Node itself knows when nothing is left to run. Gives false if something still was when the time was up. */
function finishWork({ instance, connections }: RuntimeServer): Promise<boolean> {
  connections.unref();
  return new Promise((resolve) => {
    const poll = setInterval(() => {
      if (instance.wrappingUp || Date.now() >= deadlineOf(instance)) finish(false);
      else if (poll.hasRef() && !instance.loaded?.isWorking?.()) poll.unref();
    }, POLL_MS).unref();
    const onIdle = () => (instance.loaded?.isWorking?.() ? poll.ref() : finish(true));
    const finish = (done: boolean) => {
      clearInterval(poll);
      process.off('beforeExit', onIdle);
      // The steps that follow take a turn of the loop, which must not end before them.
      setImmediate(resolve, done);
    };
    process.on('beforeExit', onIdle);
  });
}

function reportCut({ calls, wrappingUp }: Instance): void {
  const why = wrappingUp ? 'its room is needed' : `it has had no call for timeoutSeconds (${calls.timeoutSeconds} s)`;
  log('platform', `The instance still has timers, connections or other work open, and ends anyway because ${why}.`);
}

async function runHooks(instance: Instance, listeners: Listener[]): Promise<void> {
  await instance.loaded?.onShutdown?.();
  if (listeners.length === 0) return;
  const working = watchBackgroundWork();
  await Promise.all(listeners.map((listener) => Promise.resolve(listener('SIGTERM'))));
  await waitWhile(working, Infinity);
}

async function stop(server: RuntimeServer, listeners: Listener[]): Promise<void> {
  const { instance } = server;
  if (instance.draining) return;
  instance.drainingSince = Date.now();
  if (instance.loaded) {
    await finishCalls(instance);
    if (!(await finishWork(server))) reportCut(instance);
    // This comes before the hooks, which may end the process themselves.
    await server.connections.close();
    const overdue = sleep(STOP.hookMs).then(() => log('platform', `The shutdown hook took over ${STOP.hookMs} ms.`));
    await Promise.race([runHooks(instance, listeners), overdue]).catch((error: unknown) => {
      log('stderr', describeError(error).stack);
    });
  }
  process.exit(0);
}

export function stopWhenAsked(server: RuntimeServer): void {
  const onAsked = () => void stop(server, listeners);
  for (const signal of SIGNALS) process.on(signal, onAsked);
  const listeners = deferSignalListeners();
  if (process.env[RUNTIME_ENV.stopOnEof] !== '1') return;
  process.stdin.on('end', onAsked).on('error', onAsked).resume();
  (process.stdin as Partial<typeof process.stdin>).unref?.();
}
