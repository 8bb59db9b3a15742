import { buildConnector, Client } from 'undici';
import type { Endpoint } from '../../../api/protocol/pool.js';
import { ROUTER_KEEP_ALIVE_MS } from '../../../api/protocol/runtime.js';

/** A deleted pod's address does not refuse a connection; it times out. */
export const CONNECT_TIMEOUT_MS = 1000;
/** Other people's servers close idle connections when they please, and a call that meets the close is lost. */
const PLAIN_KEEP_ALIVE_MS = 1000;
const MAX_HEADER_BYTES = 64 * 1024;

const connect = buildConnector({ timeout: CONNECT_TIMEOUT_MS });

/**
 * The connections to one instance. Each carries one call at a time: undici sends a pipelined call again when the one
 * before it fails. Its own pool searches all connections for each call; a stack does not, and reuses the warmest.
 */
export class Connections {
  private readonly idle: Client[] = [];

  constructor(private readonly endpoint: Endpoint) {}

  take(): Client {
    return this.idle.pop() ?? this.create();
  }

  giveBack(client: Client): void {
    this.idle.push(client);
  }

  closeIdle(): void {
    for (const client of this.idle.splice(0)) void client.destroy();
  }

  private create(): Client {
    const keepAlive = this.endpoint.native ? ROUTER_KEEP_ALIVE_MS : PLAIN_KEEP_ALIVE_MS;
    return new Client(this.endpoint.url, {
      connect,
      pipelining: 1,
      keepAliveTimeout: keepAlive,
      keepAliveMaxTimeout: keepAlive,
      maxHeaderSize: MAX_HEADER_BYTES,
      // undici's timers may be a second late, so each attempt keeps its own.
      headersTimeout: 0,
      bodyTimeout: 0,
    });
  }
}
