import { createHash } from 'node:crypto';
import { createWriteStream, mkdirSync } from 'node:fs';
import path from 'node:path';
import { pipeline } from 'node:stream/promises';
import { messageOf } from '../../api/errors.js';
import { badInput, type Failure } from '../failure.js';
import { byteSize } from '../output/format.js';
import { showStatus } from '../output/terminal.js';

const MAX_BYTES = 2 ** 30;
const TIMEOUT_MS = 300_000;

export const isWebAddress = (text: string): boolean => /^https?:\/\//i.test(text) && URL.canParse(text);

/** An address may hold a password or a signature, so messages show it without those. */
export function shownAddress(address: string): string {
  const { origin, pathname } = new URL(address);
  return origin + pathname;
}

async function save(url: URL, file: string): Promise<string> {
  const login = decodeURIComponent(`${url.username}:${url.password}`);
  const headers = login === ':' ? undefined : { authorization: `Basic ${Buffer.from(login).toString('base64')}` };
  const address = url.origin + url.pathname + url.search;
  const { ok, status, body } = await fetch(address, { headers, signal: AbortSignal.timeout(TIMEOUT_MS) });
  if (!ok || !body) {
    await body?.cancel();
    throw new Error(`the server answered ${status}`);
  }
  const hash = createHash('sha256');
  async function* measured(chunks: AsyncIterable<Uint8Array>): AsyncGenerator<Uint8Array> {
    let size = 0;
    for await (const chunk of chunks) {
      size += chunk.length;
      if (size > MAX_BYTES) throw new Error(`it is larger than ${byteSize(MAX_BYTES)}`);
      hash.update(chunk);
      yield chunk;
    }
  }
  await pipeline(measured(body as AsyncIterable<Uint8Array>), createWriteStream(file));
  return hash.digest('hex');
}

/** Saves what an address serves in a folder, checks it against a SHA-256 sum if one is given, and returns the file. */
export async function download(address: string, folder: string, checksum = ''): Promise<string> {
  const url = new URL(address);
  const failure = (reason: string): Failure => badInput(`${shownAddress(address)} cannot be downloaded: ${reason}.`);
  const file = path.join(folder, path.posix.basename(url.pathname).replace(/[^\w.-]/g, '_') || 'code');
  showStatus(`Downloading ${shownAddress(address)}`);
  mkdirSync(folder, { recursive: true });
  const sum = await save(url, file).catch((error: unknown) => {
    throw failure(messageOf((error as Error).cause ?? error));
  });
  if (checksum && checksum.toLowerCase() !== sum) throw failure(`its SHA-256 is ${sum}, and not ${checksum}`);
  return file;
}
