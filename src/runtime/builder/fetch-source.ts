import { mkdir, rename, rm } from 'node:fs/promises';
import path from 'node:path';
import { BUILD_ENV } from '../../api/protocol/build.js';
import type { Redemption } from '../../api/protocol/internal.js';
import type { Peer } from '../fetcher/peer.js';
import { placeCode } from '../fetcher/place.js';
import { redeem } from '../fetcher/redeem.js';
import type { unpackCode } from '../file-work/unpack-code.js';

export type BuildVariables = Record<string, string> & { SRC_PKG: string; DEPLOY_PKG: string };

export const sourceFolder = (folder: string): string => path.resolve(folder, 'src');
export const outputFolder = (folder: string): string => path.resolve(folder, 'out');
export const cacheFolder = (folder: string): string => path.resolve(folder, 'cache');

/** Leaves the source in the folder `src`, beside an empty `out`. Gives the builder's variables, with SRC_FILE for a single file. */
export async function fetchSource(
  controller: Peer,
  redemption: Redemption,
  folder: string,
  signal?: AbortSignal,
  unpack?: typeof unpackCode,
): Promise<BuildVariables> {
  const source = sourceFolder(folder);
  const output = outputFolder(folder);
  const incoming = path.resolve(folder, 'incoming');
  // Kubernetes may run this step again on the same volume.
  for (const stale of [source, output, incoming]) await rm(stale, { recursive: true, force: true });
  await mkdir(folder, { recursive: true, mode: 0o700 });
  await mkdir(output);

  const delivery = await redeem(controller, redemption, signal);
  const { format, filename = '', env } = delivery.manifest;
  await placeCode(delivery, incoming, signal, unpack);
  const file =
    format === 'file' ? path.join(source, path.win32.basename(filename).replace(/^\.*$/, 'source')) : undefined;
  if (file) await mkdir(source);
  await rename(incoming, file ?? source);
  await mkdir(cacheFolder(folder), { recursive: true });
  return {
    ...env,
    [BUILD_ENV.cache]: cacheFolder(folder),
    ...(file && { SRC_FILE: file }),
    SRC_PKG: source,
    DEPLOY_PKG: output,
  };
}
