import {
  copyFileSync,
  createReadStream,
  existsSync,
  lstatSync,
  readdirSync,
  realpathSync,
  renameSync,
  statSync,
} from 'node:fs';
import path from 'node:path';
import { hasCode, PlatformError } from '../../api/errors.js';
import { FILE_OUTPUT_TYPE, INTERNAL_PATH } from '../../api/protocol/internal.js';
import type { Peer } from '../fetcher/peer.js';
import { outputFolder, sourceFolder } from './fetch-source.js';
import { packOutput } from './pack-output.js';

/** The controller reads the whole archive through before it answers. */
const ANSWER_TIMEOUT_MS = 300_000;

/** Returns the file to upload: the one that the builder left in place of `out`, or else an archive of that folder. */
function outputIn(folder: string): { file: string; type: string } {
  const output = outputFolder(folder);
  const isFile = existsSync(output) && lstatSync(output).isFile();
  if (isFile ? statSync(output).size === 0 : !existsSync(output) || readdirSync(output).length === 0) {
    throw new PlatformError('function_load_failed', 'The builder left $DEPLOY_PKG empty.');
  }
  const file = path.join(folder, 'out.upload');
  if (isFile) copyFileSync(output, file);
  else packOutput(realpathSync(output), file);
  return { file, type: isFile ? FILE_OUTPUT_TYPE : 'application/gzip' };
}

/** Hands what the builder made to the controller. It blocks: run it in a process of its own. */
export async function uploadOutput(controller: Peer, ticket: string, folder: string): Promise<void> {
  const { file, type } = outputIn(folder);
  // The upload starts the verification, which must not find through a path of the build what later instances will miss.
  for (const used of [sourceFolder(folder), outputFolder(folder)])
    if (existsSync(used)) renameSync(used, `${used}.used`);
  const headers = {
    authorization: `Bearer ${ticket}`,
    'content-type': type,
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
