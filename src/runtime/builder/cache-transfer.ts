// A build's pod keeps nothing, so its cache travels through the controller. A cache saves only time, so no failure here
// fails a build.
import { createHash } from 'node:crypto';
import { createReadStream, createWriteStream, existsSync, lstatSync, readFileSync } from 'node:fs';
import { mkdir, rm, writeFile } from 'node:fs/promises';
import path from 'node:path';
import { pipeline } from 'node:stream/promises';
import { messageOf } from '../../api/errors.js';
import { INTERNAL_PATH } from '../../api/protocol/internal.js';
import type { Peer } from '../fetcher/peer.js';
import { unpackCode } from '../file-work/unpack-code.js';
import { walkTree } from '../file-work/walk-tree.js';
import { cacheFolder } from './fetch-source.js';
import { packOutput } from './pack-output.js';

const LIMITS = { maxBytes: 2 * 1024 ** 3, maxEntries: 400_000 };
/** By default the controller takes no more from a build. */
const MAX_ARCHIVE_BYTES = 1024 ** 3;
/** With a file at its top, the archive's only folder is not stripped. */
const MARKER = '.cache-root';

const archiveIn = (folder: string): string => path.join(folder, 'cache.tar.gz');
const digestIn = (folder: string): string => path.join(folder, 'cache.digest');

/** The digest changes when a file is added, removed or written to. */
function survey(cache: string): { digest: string; entries: number; bytes: number } {
  const hash = createHash('sha256');
  let [entries, bytes] = [0, 0];
  for (const { name, entry } of walkTree(cache)) {
    entries++;
    if (entry.isDirectory()) continue;
    const { size, mtimeMs } = lstatSync(path.join(cache, name));
    hash.update(`${name}\0${size}\0${mtimeMs}\0`);
    bytes += size;
  }
  return { digest: hash.digest('hex'), entries, bytes };
}

/** Fills the cache folder as the function's last build left it. Returns a line for the build's log if it cannot. */
export async function restoreCache(controller: Peer, ticket: string, folder: string): Promise<string | undefined> {
  const [cache, archive] = [cacheFolder(folder), archiveIn(folder)];
  let problem: string | undefined;
  await rm(cache, { recursive: true, force: true });
  try {
    const response = await controller.expect(INTERNAL_PATH.buildCache, {
      headers: { authorization: `Bearer ${ticket}` },
    });
    await pipeline(response, createWriteStream(archive));
    const isStored = lstatSync(archive).size > 0;
    if (isStored) await unpackCode({ archive, target: cache, format: 'tar.gz', limits: LIMITS, entrypoint: undefined });
  } catch (error) {
    problem = `The build starts without its cache: ${messageOf(error)}`;
  }
  await rm(archive, { force: true });
  await mkdir(cache, { recursive: true });
  await writeFile(path.join(cache, MARKER), '');
  await writeFile(digestIn(folder), survey(cache).digest);
  return problem;
}

/** Stores the cache if `restoreCache` made it and it has changed. One that has outgrown its bound starts again empty. */
export async function saveCache(controller: Peer, ticket: string, folder: string): Promise<void> {
  const [cache, archive] = [cacheFolder(folder), archiveIn(folder)];
  if (!existsSync(digestIn(folder))) return;
  try {
    const { digest, entries, bytes } = survey(cache);
    if (digest === readFileSync(digestIn(folder), 'utf8')) return;
    if (entries >= LIMITS.maxEntries || bytes >= LIMITS.maxBytes) await writeFile(archive, '');
    else packOutput(cache, archive);
    if (lstatSync(archive).size > MAX_ARCHIVE_BYTES) await writeFile(archive, '');
    const headers = { authorization: `Bearer ${ticket}`, 'content-type': 'application/gzip' };
    const request = { method: 'PUT', headers, body: createReadStream(archive) };
    await controller.text(await controller.expect(INTERNAL_PATH.buildCache, request));
  } catch (error) {
    console.error(`The build's cache was not kept: ${messageOf(error)}`);
  }
  await rm(archive, { force: true });
}
