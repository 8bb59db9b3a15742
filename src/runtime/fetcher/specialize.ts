import path from 'node:path';
import type { Specialization } from '../../api/protocol/fetcher.js';
import type { CodeManifest, Redemption } from '../../api/protocol/internal.js';
import type { Peer } from './peer.js';
import { placeCode } from './place.js';
import { redeem } from './redeem.js';
import type { RuntimeClient } from './runtime-client.js';

/** What the code is called in the shared folder, be it a file or a folder. */
export const CODE_NAME = 'deployarchive';

export interface SpecializeJob extends Redemption {
  controller: Peer;
  runtime: RuntimeClient;
  /** The folder that the runtime can read. */
  folder: string;
  signal: AbortSignal;
  /** Called once the controller has honoured the ticket, before anything is written. It may refuse by throwing. */
  onRedeemed?: (manifest: CodeManifest) => void;
}

/** The cold path: from a ticket to a runtime that holds the function. */
export async function specialize(job: SpecializeJob): Promise<Specialization> {
  const { controller, runtime, ticket, instance, signal } = job;
  const started = performance.now();
  const delivery = await redeem(controller, { ticket, instance }, signal);
  try {
    job.onRedeemed?.(delivery.manifest);
  } catch (error) {
    delivery.discard();
    throw error;
  }
  const filepath = path.join(job.folder, CODE_NAME);
  await placeCode(delivery, filepath, signal);
  const fetched = performance.now();
  const { native } = await runtime.load(filepath, delivery.manifest, signal);
  // The router makes its own connections.
  runtime.release();
  return { native, fetchMs: fetched - started, loadMs: performance.now() - fetched };
}
