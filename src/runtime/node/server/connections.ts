import type { Server } from 'node:http';
import type { Socket } from 'node:net';
import type { BurstGate } from '../../../api/burst-gate.js';
import { type Refusal, RUNTIME_HEADER, STOP } from '../../../api/protocol/runtime.js';
import { net } from '../builtins.js';
import { waitWhile } from './wait.js';

const LAST_REFUSAL = [
  'HTTP/1.1 503 Service Unavailable',
  `${RUNTIME_HEADER.refused}: ${'draining' satisfies Refusal}`,
  'content-length: 0',
  'connection: close',
  '\r\n',
].join('\r\n');

/** Node gives a socket its response from the arrival of a request's head until the last byte of the answer. */
const isAnswering = (socket: Socket): boolean => Boolean((socket as { _httpMessage?: unknown })._httpMessage);

const nextTurn = () => new Promise((resolve) => setImmediate(resolve));

/** Holds a server's open connections, so that it can let go of them without losing a call. */
export class Connections {
  private readonly open = new Set<Socket>();
  private readonly upgraded = new WeakSet<Socket>();
  private accepted = 0;

  constructor(
    private readonly server: Server,
    private readonly gate: BurstGate,
  ) {
    server.on('connection', (socket) => {
      this.accepted++;
      this.open.add(socket.once('close', () => this.open.delete(socket)));
    });
  }

  markUpgraded(socket: Socket): void {
    this.upgraded.add(socket);
  }

  /** From now on, the server and its connections do not keep the event loop alive. */
  unref(): void {
    this.server.unref().on('connection', (socket) => socket.unref());
    for (const socket of this.open) socket.unref();
  }

  /**
   * A call may be on its way on any idle connection, and the router could not tell a bare close from a crash. So each
   * gets a refusal in advance. Connections with a call that has started are left as they are.
   */
  async close(): Promise<void> {
    const deadline = Date.now() + STOP.closeMs;
    await this.stopListening(deadline);
    // The calls that the gate holds are refused when it opens.
    await waitWhile(() => this.refuseIdle() > 0 || this.gate.closed, deadline);
  }

  /** The kernel resets the connections that have not been accepted yet, and Node accepts one in each turn. */
  private async stopListening(deadline: number): Promise<void> {
    await nextTurn();
    for (let before = -1; before !== this.accepted && Date.now() < deadline; await nextTurn()) before = this.accepted;
    // The `close` of HTTP servers would also cut the idle connections.
    net.Server.prototype.close.call(this.server);
  }

  /** Returns how many of them the other side has yet to close. */
  private refuseIdle(): number {
    const idle = [...this.open].filter((socket) => !isAnswering(socket) && !this.upgraded.has(socket));
    for (const socket of idle.filter(({ writable }) => writable)) {
      // What still comes is read and dropped, since a reset could keep the router from reading the refusal.
      socket.removeAllListeners('data').on('data', () => undefined);
      socket.resume().end(LAST_REFUSAL);
    }
    return idle.length;
  }
}
