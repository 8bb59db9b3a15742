import { createReadStream, readdirSync, realpathSync, statSync } from 'node:fs';
import path from 'node:path';
import { hasCode, PlatformError } from '../../api/errors.js';
import { INTERNAL_PATH } from '../../api/protocol/internal.js';
import type { Peer } from '../fetcher/peer.js';
import { outputFolder } from './fetch-source.js';
import { packOutput } from './pack-output.js';

/** The controller reads the whole archive through before it answers. */
const ANSWER_TIMEOUT_MS = 300_000;

/** Packs what the builder left in `out`, and hands it to the controller. It blocks: run it in a process of its own. */
export async function uploadOutput(controller: Peer, ticket: string, folder: string): Promise<void> {
  const cwd = realpathSync(outputFolder(folder));
  if (readdirSync(cwd).length === 0)
    throw new PlatformError('function_load_failed', 'The builder left $DEPLOY_PKG empty.');
  const file = path.join(folder, 'out.tar.gz');
  packOutput(cwd, file);

  const headers = {
    authorization: `Bearer ${ticket}`,
    'content-type': 'application/gzip',
    'content-length': String(statSync(file).size),
  };
  try {
    const request = { method: 'PUT', headers, body: createReadStream(file), silenceMs: ANSWER_TIMEOUT_MS };
    await controller.text(await controller.expect(INTERNAL_PATH.buildOutput, request));
  } catch (cause) {
    if (!hasCode(cause, 'invalid_argument', 'payload_too_large')) throw cause;
    throw new PlatformError('function_load_failed', `The build's output was refused: ${cause.message}`, { cause });
  }
}
