import { EventEmitter } from 'node:events';
import type { WebSocket } from 'ws';
import type { PoolManagerClient } from '../../../api/clients/pool-manager-client.js';
import { type PoolMessage, type RouterReport, STREAM_HEARTBEAT_MS } from '../../../api/protocol/pool.js';
import { isRelayMessage, type RelayedMessage, type RelayMessage } from '../../../api/protocol/rate-limits.js';
import type { Log } from '../../platform/logging/log.js';

const RECONNECT_MS = 200;
const HANDSHAKE_TIMEOUT_MS = 3000;
/** Urgent changes within this time share one report. */
const BATCH_MS = 4;
/** After this many heartbeats without a message, the stream is opened anew: it may lead through a lost standby. */
const REOPEN_HEARTBEATS = 3;
/** After this many, nothing waits for the pool manager any more. */
const MAX_MISSED_HEARTBEATS = 5;
/** Past this backlog, reports wait, and their counts add up meanwhile. */
const MAX_UNSENT_BYTES = 1024 * 1024;
const MAX_RELAY_BYTES = 16 * 1024 * 1024;

export interface StreamPeer {
  receive(message: PoolMessage): void;
  takeReport(): RouterReport;
}

/** Keeps the stream to the pool manager open, and reports on it. */
export class PoolStream extends EventEmitter<{ relayed: [RelayMessage]; close: [] }> {
  /** This many routers were connected when the pool manager last said so. */
  routers = 1;
  private socket: WebSocket | undefined;
  private heartbeat: NodeJS.Timeout | undefined;
  private batch: NodeJS.Timeout | undefined;
  private reconnect: NodeJS.Timeout | undefined;
  /** Silence is counted in heartbeats, not timed, so that a stall of this process is not blamed on the other. */
  private missedHeartbeats = 0;
  private synced = false;
  private warned = false;

  constructor(
    private readonly client: PoolManagerClient,
    private readonly peer: StreamPeer,
    private readonly log: Log,
  ) {
    super();
  }

  /** Tells whether the pool manager has been down or frozen for longer than a hand-over takes. */
  get silent(): boolean {
    return this.missedHeartbeats >= MAX_MISSED_HEARTBEATS;
  }

  /** Tells whether instance sets are arriving as they change. */
  get current(): boolean {
    return this.synced && !this.silent;
  }

  start(): void {
    this.heartbeat = setInterval(() => this.onHeartbeat(), STREAM_HEARTBEAT_MS);
    this.connect();
  }

  /** Sends the last counts. A normal close tells the pool manager that this router has no calls left. */
  async stop(): Promise<void> {
    for (const timer of [this.heartbeat, this.batch, this.reconnect]) clearTimeout(timer);
    const { socket, current } = this;
    this.report();
    this.socket = undefined;
    if (socket && current) {
      await new Promise((resolve) => {
        setTimeout(resolve, STREAM_HEARTBEAT_MS).unref();
        socket.once('close', resolve).close(1000);
      });
    }
    socket?.terminate();
  }

  reportSoon(): void {
    this.batch ??= setTimeout(() => {
      this.batch = undefined;
      this.report();
    }, BATCH_MS);
  }

  /** Sends a message to the other routers. It returns false if the stream is down or far behind. */
  relay(message: RelayedMessage): boolean {
    if (!this.synced || !this.socket || this.socket.bufferedAmount > MAX_RELAY_BYTES) return false;
    this.socket.send(JSON.stringify(message));
    return true;
  }

  private report(): void {
    if (!this.synced || !this.socket || this.socket.bufferedAmount > MAX_UNSENT_BYTES) return;
    this.socket.send(JSON.stringify(this.peer.takeReport()));
  }

  private onHeartbeat(): void {
    this.report();
    this.missedHeartbeats++;
    if (this.silent && !this.warned) {
      this.warned = true;
      this.log.warn(`The pool manager at ${this.client.url} does not answer. Known instances go on serving.`);
    }
    if (this.missedHeartbeats % REOPEN_HEARTBEATS === 0) this.socket?.terminate();
  }

  private connect(): void {
    const socket = this.client.openStream(HANDSHAKE_TIMEOUT_MS);
    this.socket = socket;
    socket.on('message', (data: Buffer) => this.onMessage(socket, data));
    socket.on('error', (error) => this.log.debug(`The stream from the pool manager failed: ${error.message}`));
    socket.on('close', () => {
      this.synced = false;
      this.emit('close');
      if (this.socket === socket) this.reconnect = setTimeout(() => this.connect(), RECONNECT_MS);
    });
  }

  private onMessage(socket: WebSocket, data: Buffer): void {
    try {
      const message = JSON.parse(data.toString()) as PoolMessage | RelayMessage;
      if (message.type === 'snapshot') this.synced = true;
      else if (message.type === 'routers') this.routers = message.count;
      if (this.warned) this.log.info('The pool manager answers again');
      this.warned = false;
      this.missedHeartbeats = 0;
      if (isRelayMessage(message)) this.emit('relayed', message);
      else this.peer.receive(message);
    } catch (err) {
      this.log.error({ err }, 'A message from the pool manager could not be applied');
      socket.terminate();
    }
  }
}
