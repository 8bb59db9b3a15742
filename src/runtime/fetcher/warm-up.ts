import { createHash, randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { mkdir, rm } from 'node:fs/promises';
import type { AddressInfo } from 'node:net';
import path from 'node:path';
import { type CodeFormat, type CodeManifest, INTERNAL_PATH } from '../../api/protocol/internal.js';
import { installationId } from '../../api/resources/identity.js';
import type { CodeSupply } from './code-supply.js';
import { http, Peer } from './peer.js';
import { RuntimeClient } from './runtime-client.js';
import { specialize } from './specialize.js';

/** Each is the letter "a" in base64: alone, or as the one file of an archive. */
const SAMPLES: Record<CodeFormat, string> = {
  zip: 'UEsDBBQAAAAIAAAAIQBDvrfoAwAAAAEAAAABAAAAYUsEAFBLAQIUAxQAAAAIAAAAIQBDvrfoAwAAAAEAAAABAAAAAAAAAAAAAACAAQAAAABhUEsFBgAAAAABAAEALwAAACIAAAAAAA==',
  'tar.gz': 'H4sIAAAAAAACA0tkoD0wAAIzExMwDQToNBAYIrFB4mYG5uYMCgZ0cBtDaXFJYhHQSoaRCRIZRsEoGAWjYBSMRAAAPF8CuQAIAAA=',
  file: 'YQ==',
};
const TIMEOUT_MS = 30_000;
/** No function can have this name. */
export const WARM_UP_NAME = 'warm up';

export interface Rehearsal {
  /** The cold path is run once for each of these. */
  formats: CodeFormat[];
  usesPacks: boolean;
  supply(downloads: string): CodeSupply;
}

/**
 * Runs the cold path against a stand-in for the controller and the runtime, so that the first real call finds the
 * archive libraries loaded and its code compiled. Leaves nothing in `scratch`'s place.
 */
export async function warmUp(scratch: string, rehearsal: Rehearsal): Promise<void> {
  let answers: Record<string, Buffer | undefined> = {};
  const server = http.createServer((request, response) => {
    request.resume().on('end', () => response.end(answers[request.url ?? '']));
  });
  await once(server.listen(0, '127.0.0.1').unref(), 'listening');
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const controller = new Peer('controller', url);
  const signal = AbortSignal.timeout(TIMEOUT_MS);
  try {
    for (const format of rehearsal.formats) {
      answers = answersFor(format);
      const folder = path.join(scratch, randomUUID());
      await mkdir(folder, { recursive: true, mode: 0o700 });
      const runtime = new RuntimeClient(url);
      if (rehearsal.usesPacks) runtime.packs = { key: WARM_UP_NAME };
      const background: Promise<unknown>[] = [];
      await specialize({
        ...{ controller, runtime, folder, signal, ticket: '', instance: '', ended: signal },
        supply: rehearsal.supply(path.join(folder, 'downloads')),
        onBackground: (work) => background.push(work),
      });
      await Promise.all(background);
    }
  } finally {
    controller.close();
    server.close().closeAllConnections();
    await rm(scratch, { recursive: true, force: true, maxRetries: 3 });
  }
}

/** As the controller does, this sends a small file at once, and a grant for an archive. */
function answersFor(format: CodeFormat): Record<string, Buffer> {
  const bytes = Buffer.from(SAMPLES[format], 'base64');
  const checksum = { size: bytes.length, sha256: createHash('sha256').update(bytes).digest('hex') };
  const manifest: CodeManifest = {
    ...{ ...installationId(WARM_UP_NAME), uid: WARM_UP_NAME, format, ...checksum },
    ...(format !== 'file' && { grant: '', pack: { key: WARM_UP_NAME, ...checksum } }),
    limits: { maxBytes: 1, maxEntries: 1 },
    env: {},
    requestsPerInstance: 1,
    timeoutSeconds: 1,
  };
  const line = Buffer.from(`${JSON.stringify(manifest)}\n`);
  return {
    [INTERNAL_PATH.redeem]: format === 'file' ? Buffer.concat([line, bytes]) : line,
    [INTERNAL_PATH.code]: bytes,
    [INTERNAL_PATH.pack]: bytes,
  };
}

/** Opens or renews a connection to the controller ahead of need. If it is down, the next ticket will say so. */
export function keepConnected(controller: Peer): void {
  controller.send('/healthz').then(
    (response) => response.resume(),
    () => undefined,
  );
}
