import { mkdirSync } from 'node:fs';
import path from 'node:path';
import { hasCode, messageOf, PlatformError } from '../../api/errors.js';
import type { Specialization } from '../../api/protocol/fetcher.js';
import type { CodeManifest, Redemption } from '../../api/protocol/internal.js';
import type { CodeSupply } from './code-supply.js';
import { Grant } from './grant.js';
import { deliverLateTree } from './late-tree.js';
import { PackUpdater } from './pack-updater.js';
import type { Peer } from './peer.js';
import { placeCode, placingFailed } from './place.js';
import { redeem } from './redeem.js';
import type { Access, LoadExtras, RuntimeClient } from './runtime-client.js';

/** The code has this name in the shared folder, be it a file or a folder. */
export const CODE_NAME = 'deployarchive';

export interface SpecializeJob extends Pick<Redemption, 'ticket' | 'instance'>, Access {
  controller: Peer;
  runtime: RuntimeClient;
  supply: CodeSupply;
  /** The runtime must be able to read this folder. */
  folder: string;
  signal: AbortSignal;
  /** This says that the instance has ended, where the fetcher outlives it. */
  ended?: AbortSignal;
  /** This runs once the controller has honoured the ticket, before anything is written. It may refuse by throwing. */
  onRedeemed?: (manifest: CodeManifest) => void;
  /** This receives the work that goes on after the load, or after its failure. That work never rejects. */
  onBackground: (work: Promise<unknown>) => void;
}

export interface Specialized {
  specialization: Specialization;
  /** This resolves once the version has a pack, or has failed to get one. It never rejects. */
  prepared: Promise<void>;
}

/** Runs the cold path, from a ticket to a runtime that holds the function. */
export async function specialize(job: SpecializeJob): Promise<Specialized> {
  const { controller, runtime, supply, ticket, instance, signal, credential, callVariables } = job;
  const started = performance.now();
  const delivery = await redeem(controller, { ticket, instance, takesGrant: true }, signal);
  const { manifest } = delivery;
  try {
    job.onRedeemed?.(manifest);
  } catch (error) {
    delivery.discard();
    throw error;
  }
  const filepath = path.join(job.folder, CODE_NAME);
  const grant = manifest.grant === undefined ? undefined : new Grant(controller, manifest, runtime.runsScripts);
  const updater = grant && runtime.packs && new PackUpdater(grant, supply, runtime, runtime.packs);
  const extras: LoadExtras = grant
    ? await supplyCode(job, grant, updater, filepath)
    : await placeCode(delivery, filepath, signal);
  const usesPack = extras.pack?.file !== undefined;

  const fetched = performance.now();
  const loadMs = manifest.loadMs && Math.max(Math.round(manifest.loadMs - (fetched - started)), 0);
  const loaded = await runtime
    .load(filepath, manifest, { ...extras, loadMs, credential, callVariables }, signal)
    .catch(async (cause: unknown) => {
      // A runtime that could not be reached has not tried the pack.
      if (!usesPack || hasCode(cause, 'unavailable')) throw cause;
      // Only a load without the pack can show that the code is to blame, and that takes another instance.
      await updater?.discard();
      throw new PlatformError('unavailable', `The load with a load pack failed: ${messageOf(cause)}`, { cause });
    });
  const specialization = { ...loaded, fetchMs: fetched - started, loadMs: performance.now() - fetched };

  const prepared = new Promise<void>((resolve) => {
    if (!updater || usesPack) resolve();
    // The router makes its own connections.
    if (updater) job.onBackground(updater.run(resolve, job.ended).then(() => runtime.release()));
    else runtime.release();
  });
  return { specialization, prepared };
}

/** Waits for the files only if there is neither a copy of them at hand nor a pack to start from. */
async function supplyCode(
  { supply, signal, ended, onBackground }: SpecializeJob,
  grant: Grant,
  updater: PackUpdater | undefined,
  filepath: string,
): Promise<LoadExtras> {
  const file = updater && (await unlessAborted(updater.fetch(), signal));
  const pack = updater && { file };
  const ready = supply.placeAtOnce?.(grant, filepath);
  if (ready) return { ...ready, pack };

  if (file !== undefined && grant.manifest.format !== 'file') {
    const tree = `${filepath}.tree`;
    mkdirSync(filepath);
    onBackground(deliverLateTree((wanted) => supply.placeLate(grant, tree, wanted, ended), tree, ended));
    return { pack: { file, tree } };
  }
  const placing = supply.place(grant, filepath).catch((cause: unknown) => Promise.reject(placingFailed(cause)));
  onBackground(placing.catch(() => undefined));
  return { ...(await unlessAborted(placing, signal)), pack };
}

/** The work itself goes on, as other instances may be waiting for the same download. */
function unlessAborted<T>(work: Promise<T>, signal: AbortSignal): Promise<T> {
  return new Promise((resolve, reject) => {
    const giveUp = (): void => reject(signal.reason as Error);
    if (signal.aborted) giveUp();
    signal.addEventListener('abort', giveUp);
    void work.then(resolve, reject).finally(() => signal.removeEventListener('abort', giveUp));
  });
}
