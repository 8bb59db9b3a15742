import { createHash, randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { mkdir, rm } from 'node:fs/promises';
import type { AddressInfo } from 'node:net';
import path from 'node:path';
import { type CodeFormat, type CodeManifest, INTERNAL_PATH } from '../../api/protocol/internal.js';
import { http, Peer } from './peer.js';
import { RuntimeClient } from './runtime-client.js';
import { specialize } from './specialize.js';

/** In base64, the letter "a": alone, and as the one file of each kind of archive. */
const SAMPLES: Record<CodeFormat, string> = {
  zip: 'UEsDBBQAAAAIAAAAIQBDvrfoAwAAAAEAAAABAAAAYUsEAFBLAQIUAxQAAAAIAAAAIQBDvrfoAwAAAAEAAAABAAAAAAAAAAAAAACAAQAAAABhUEsFBgAAAAABAAEALwAAACIAAAAAAA==',
  'tar.gz': 'H4sIAAAAAAACA0tkoD0wAAIzExMwDQToNBAYIrFB4mYG5uYMCgZ0cBtDaXFJYhHQSoaRCRIZRsEoGAWjYBSMRAAAPF8CuQAIAAA=',
  file: 'YQ==',
};
const ROUNDS: CodeFormat[] = ['zip', 'tar.gz', 'file', 'zip', 'tar.gz', 'file'];
const TIMEOUT_MS = 30_000;

/**
 * Runs the cold path against a stand-in for the controller and the runtime, so that the first real call finds the
 * archive libraries loaded and its code compiled. Leaves nothing in `scratch`'s place.
 */
export async function warmUp(scratch: string): Promise<void> {
  let answer: Buffer | undefined;
  const server = http.createServer((request, response) => {
    request.resume().on('end', () => response.end(request.url === INTERNAL_PATH.redeem ? answer : undefined));
  });
  await once(server.listen(0, '127.0.0.1').unref(), 'listening');
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const controller = new Peer('controller', url);
  const signal = AbortSignal.timeout(TIMEOUT_MS);
  try {
    for (const format of ROUNDS) {
      answer = deliveryOf(format);
      const folder = path.join(scratch, randomUUID());
      await mkdir(folder, { recursive: true, mode: 0o700 });
      await specialize({ controller, runtime: new RuntimeClient(url), folder, ticket: '', instance: '', signal });
    }
  } finally {
    controller.close();
    server.close().closeAllConnections();
    await rm(scratch, { recursive: true, force: true, maxRetries: 3 });
  }
}

function deliveryOf(format: CodeFormat): Buffer {
  const bytes = Buffer.from(SAMPLES[format], 'base64');
  const manifest: CodeManifest = {
    name: 'warm-up',
    uid: 'warm-up',
    format,
    size: bytes.length,
    sha256: createHash('sha256').update(bytes).digest('hex'),
    limits: { maxBytes: 1, maxEntries: 1 },
    env: {},
    requestsPerInstance: 1,
    timeoutSeconds: 1,
  };
  return Buffer.concat([Buffer.from(`${JSON.stringify(manifest)}\n`), bytes]);
}

/** Opens or renews a connection to the controller ahead of need. If it is down, the next ticket will say so. */
export function keepConnected(controller: Peer): void {
  controller.send('/healthz').then(
    (response) => response.resume(),
    () => undefined,
  );
}
