// `fission-bundle builder fetch|upload` run before and after the builder, on a folder that all three share.
import { writeFile } from 'node:fs/promises';
import path from 'node:path';
import { hasCode, messageOf, PlatformError } from '../../api/errors.js';
import { BUILD_FAILED_EXIT_CODE, FETCHER_ENV } from '../../api/protocol/fetcher.js';
import { readPodSettings, requiredVariable } from '../fetcher/pod-settings.js';
import { restoreCache, saveCache } from './cache-transfer.js';
import { fetchSource } from './fetch-source.js';
import { uploadOutput } from './upload-output.js';

export async function runBuilderCommand([step, ...rest]: string[]): Promise<void> {
  // As a container's first process it has no default handler.
  process.on('SIGTERM', () => process.exit(1));
  try {
    if ((step !== 'fetch' && step !== 'upload') || rest.length > 0)
      throw new Error('Usage: fission-bundle builder fetch|upload');
    const { controller, instance, folder } = readPodSettings();
    const ticket = requiredVariable(FETCHER_ENV.ticket);
    if (step === 'upload') {
      // The output's arrival ends the build.
      await saveCache(controller, ticket, folder);
      await uploadOutput(controller, ticket, folder);
    } else {
      const variables = await fetchSource(controller, { ticket, instance }, folder);
      const lines = Object.entries(variables).map(exportLine);
      const problem = await restoreCache(controller, ticket, folder);
      if (problem !== undefined) lines.push(`echo ${quoted(problem)}\n`);
      await writeFile(path.join(folder, 'build.env'), lines.join(''));
    }
  } catch (error) {
    console.error(messageOf(error));
    process.exit(hasCode(error, 'function_load_failed') ? BUILD_FAILED_EXIT_CODE : 1);
  }
}

/** Between single quotes a POSIX shell takes everything literally, but for the quote itself. */
const quoted = (text: string): string => `'${text.replaceAll("'", "'\\''")}'`;

function exportLine([name, value]: [string, string]): string {
  if (!/^[A-Za-z_]\w*$/.test(name)) {
    throw new PlatformError(
      'function_load_failed',
      `${JSON.stringify(name)} cannot be the name of a build's variable.`,
    );
  }
  return `export ${name}=${quoted(value)}\n`;
}
