import { randomBytes } from 'node:crypto';
import path from 'node:path';
import { PlatformError } from '../../../../api/errors.js';
import { BUILD_FAILED_EXIT_CODE, FETCHER_ENV } from '../../../../api/protocol/fetcher.js';
import { chosenBuilder } from '../../../../api/runtimes/builder-choice.js';
import { type RuntimeName, RUNTIMES } from '../../../../api/runtimes/index.js';
import { cacheFolder, fetchSource } from '../../../../runtime/builder/fetch-source.js';
import type { BuildOrder } from '../backend.js';
import { OutputTail } from '../output-tail.js';
import { withDownloadsIn } from './cache/download-variables.js';
import type { Host } from './local-instance.js';
import { builtFile, type Command, commandFor, describeExit, missingInterpreter, runtimeOf } from './programs.js';
import type { Exit, Program } from './supervisor/messages.js';
import { BUILD_VARIABLES, inheritedVariables } from './variables.js';

const failed = (detail: string): PlatformError => new PlatformError('function_load_failed', detail);

/** Runs the three steps of a build Job, on this machine. The builder and the packing run under the supervisor. */
export async function buildLocally(host: Host, order: BuildOrder): Promise<void> {
  const { runtime, ...builder } = builderOf(order, host);
  const folder = path.join(host.folder, `build.${randomBytes(5).toString('hex')}`);
  const temp = path.join(host.temp, path.basename(folder));
  const deadline = AbortSignal.timeout(order.timeoutSeconds * 1000);
  const signal = AbortSignal.any([order.signal, deadline]);

  const run = async (program: Omit<Program, 'temp'>): Promise<Exit & { tail: string }> => {
    signal.throwIfAborted();
    const outputTail = new OutputTail((line) => order.output(line));
    const child = host.supervisor.run({ ...program, temp }, { output: outputTail.add });
    // Nobody will answer a prompt.
    child.stop();
    const kill = (): void => child.kill();
    signal.addEventListener('abort', kill);
    const exit = await child.exited;
    signal.removeEventListener('abort', kill);
    signal.throwIfAborted();
    if (exit.lost) throw new PlatformError('unavailable', `The build ${describeExit(exit)}.`);
    return { ...exit, tail: outputTail.text };
  };

  try {
    if (runtime === 'python') {
      const explain = (message: string): void => order.output({ stream: 'platform', message });
      builder.command = await host.pythons.wait(order.settings.env, signal, explain);
    }
    const variables = await fetchSource(
      host.controller,
      { ticket: order.fetchTicket, instance: order.id },
      folder,
      signal,
      (job) => host.workers.deploy.run('unpackCode', job),
    );
    const env = { ...inheritedVariables(...BUILD_VARIABLES), ...variables };
    const cache = cacheFolder(folder);
    await host.buildCaches.take(order, cache);
    const built = await host.buildCaches
      .withDownloads(order.namespace, (downloads) =>
        run({
          ...builder,
          env: downloads === undefined ? env : withDownloadsIn(downloads, env),
          cwd: variables.SRC_PKG,
        }),
      )
      .finally(() => host.buildCaches.keep(order, cache));
    if (built.code !== 0) {
      const advice = runtime && missingInterpreter(runtime, builder, built);
      throw failed(advice ?? `The builder ${describeExit(built)}.${built.tail && `\n${built.tail}`}`);
    }
    // The verification must not find anything there either.
    await host.workers.deploy.run('removeTree', temp).catch(() => undefined);
    const uploaded = await run(uploadProgram(host, order, folder));
    if (uploaded.code === BUILD_FAILED_EXIT_CODE) throw failed(uploaded.tail);
    if (uploaded.code !== 0)
      throw new PlatformError('unavailable', uploaded.tail || `The upload ${describeExit(uploaded)}.`);
  } catch (error) {
    throw deadline.aborted ? failed(`The build did not finish within ${order.timeoutSeconds} s.`) : error;
  } finally {
    for (const used of [temp, folder]) host.workers.cleanUp.run('removeTree', used).catch(() => undefined);
  }
}

/** Returns the builder's command, with its runtime if the builder is a built-in one. */
function builderOf(order: BuildOrder, { interpreters }: Host): Command & { runtime?: RuntimeName } {
  const [command, ...args] = chosenBuilder(order.runtime, order.builder).command ?? [];
  if (command !== undefined) return { command, args };
  const runtime = order.runtime ?? runtimeOf(order.settings);
  if (RUNTIMES[runtime].builder) return { ...commandFor(runtime, 'builder', interpreters), runtime };
  throw failed(`The ${runtime} runtime has no built-in builder. Give the builder a "command".`);
}

function uploadProgram({ controller }: Host, { id, uploadTicket }: BuildOrder, folder: string): Omit<Program, 'temp'> {
  const env = {
    ...inheritedVariables(),
    [FETCHER_ENV.controllerUrl]: controller.url,
    [FETCHER_ENV.instance]: id,
    [FETCHER_ENV.folder]: folder,
    [FETCHER_ENV.ticket]: uploadTicket,
  };
  return { command: process.execPath, args: [builtFile('main.js'), 'builder', 'upload'], env, cwd: folder };
}
