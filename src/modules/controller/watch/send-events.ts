import { once } from 'node:events';
import type { ServerResponse } from 'node:http';
import { WATCH_HEARTBEAT_MS } from '../../../api/clients/controller-client.js';
import type { WatchEvent } from '../../../api/resources/kinds.js';

const MAX_BUFFERED_BYTES = 1024 * 1024;
const DRAIN_TIMEOUT_MS = 10_000;

/** Streams events until either side ends. A reader that falls behind is cut, and can resume from its last id. */
export async function sendEvents(
  response: ServerResponse,
  events: AsyncIterable<WatchEvent> | Iterable<WatchEvent>,
  signal: AbortSignal,
  drainTimeoutMs = DRAIN_TIMEOUT_MS,
): Promise<void> {
  response.writeHead(200, {
    'content-type': 'text/event-stream',
    'cache-control': 'no-store',
    'x-accel-buffering': 'no',
  });
  response.write(': open\n\n');
  const heartbeat = setInterval(() => response.writableNeedDrain || response.write(':\n\n'), WATCH_HEARTBEAT_MS);
  try {
    for await (const event of events) {
      if (signal.aborted) break;
      response.write(`id: ${event.revision}\ndata: ${JSON.stringify(event)}\n\n`);
      if (response.writableLength <= MAX_BUFFERED_BYTES) continue;
      const cut = setTimeout(() => response.destroy(), drainTimeoutMs);
      await once(response, 'drain', { signal }).finally(() => clearTimeout(cut));
    }
  } catch {
    // The client's next watch tells it whether its revision is gone or the store is down.
  } finally {
    clearInterval(heartbeat);
    if (response.writableNeedDrain) response.destroy();
    else response.end();
  }
}
