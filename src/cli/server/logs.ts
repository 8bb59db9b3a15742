import { setTimeout as sleep } from 'node:timers/promises';
import { hasCode, PlatformError } from '../../api/errors.js';
import type { LogLine } from '../../api/protocol/observations.js';
import type { ResourceId } from '../../api/resources/identity.js';
import { Failure } from '../failure.js';
import { escapeControls, note, say } from '../output/terminal.js';
import type { Api } from './api.js';
import { isOutage } from './retry.js';

const RETRY_MS = 1000;
const REMEMBERED_LINES = 10_000;

export function printLogLine({ time, stream, message, requestId }: LogLine): void {
  const clock = new Date(time).toTimeString().slice(0, 8);
  const origin = stream === 'platform' ? ' [platform]' : '';
  const style = ({ stdout: undefined, stderr: 'red', platform: 'yellow' } as const)[stream];
  say(`${clock}${requestId ? ` ${requestId.slice(0, 8)}` : ''}${origin} ${message}`, style);
}

/** Yields a function's log until `signal` aborts. When the stream breaks it is opened again, and no line comes twice. */
export async function* followLog(
  api: Api,
  id: ResourceId,
  tail?: number,
  signal?: AbortSignal,
): AsyncGenerator<LogLine> {
  let shown: string[] = [];
  const startedAt = new Date().toISOString();
  let firstTime: string | undefined;
  for (let attempt = 0, lost = false; !signal?.aborted; attempt++) {
    const repeats = new Set(shown);
    // A stream ends with each of a provider's tokens, and a short tail would miss what is logged before the next.
    const query = { follow: true, tail: attempt === 0 ? tail : undefined };
    const since = attempt === 0 || tail === undefined ? '' : (firstTime ?? startedAt);
    try {
      for await (const line of api.logLines(id, 'logs', { query, signal })) {
        lost = false;
        const key = JSON.stringify(line);
        if (repeats.has(key) || line.time < since) continue;
        firstTime ??= line.time;
        if (shown.push(key) > 2 * REMEMBERED_LINES) shown = shown.slice(-REMEMBERED_LINES);
        yield line;
      }
    } catch (error) {
      if (signal?.aborted) return;
      const isTransient = attempt > 0 && isOutage(error);
      if (attempt > 0 && hasCode(error, 'unauthorized', 'forbidden'))
        throw new PlatformError(
          error.code,
          `The log has ended, since access was revoked or has expired. ${error.message}`,
        );
      if (error instanceof Failure || (error instanceof PlatformError && !isTransient)) throw error;
      if (!lost)
        note(
          `The log was cut off. ${error instanceof PlatformError ? `${error.message}\n` : ''}Reconnecting...`,
          'dim',
        );
      lost = true;
    }
    await sleep(RETRY_MS, undefined, { signal }).catch(() => undefined);
  }
}

interface LogOptions {
  follow?: boolean;
  tail?: number;
  build?: boolean;
  uid?: string;
  output: string;
}

export async function showLog(api: Api, id: ResourceId, options: LogOptions): Promise<void> {
  const { follow, tail, build } = options;
  const uid = await api.fullUid('function', id, options.uid);
  const [log, query] = build ? (['build-logs', { uid, follow }] as const) : (['logs', { tail }] as const);
  let empty = true;
  for await (const line of follow && !build ? followLog(api, id, tail) : api.logLines(id, log, { query })) {
    if (uid !== undefined && line.uid !== uid) continue;
    empty = false;
    if (options.output === 'json') say(escapeControls(JSON.stringify(line)));
    else printLogLine(line);
  }
  if (empty) note(build ? 'That version has no build log.' : `${id.name} has logged nothing.`);
}
