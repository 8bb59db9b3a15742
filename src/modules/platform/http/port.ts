import { once } from 'node:events';
import { createServer, type IncomingMessage, type RequestListener, type Server, type ServerResponse } from 'node:http';
import { type AddressInfo, Server as NetServer, type Socket } from 'node:net';
import { messageOf } from '../../../api/errors.js';
import { StartupError } from '../startup-error.js';

/** This is longer than load balancers keep an idle connection, so that they are the ones to close it. */
const KEEP_ALIVE_MS = 620_000;
const BACKLOG = 4096;
const MAX_EARLY_REQUESTS = 1000;
/** While closing, idle connections are cut after this much quiet: a busy caller is told to reconnect instead. */
const LINGER_MS = 200;

const BIND_FAILURES: Record<string, string> = {
  EADDRINUSE: 'it is already in use',
  EACCES: 'this user may not use it',
  EADDRNOTAVAIL: 'this machine has no such address',
  ENOTFOUND: 'the host name is unknown',
};

/**
 * Wraps a listening port. All are bound before any role loads, so a taken one fails fast and the roles of one process know
 * each other's addresses even with port 0. Requests wait until `serve` is called.
 */
export class Port {
  readonly server: Server;
  private early: [IncomingMessage, ServerResponse][] = [];
  private readonly sockets = new Set<Socket>();
  private readonly acceptors: NetServer[] = [];
  private closing: Promise<void> | undefined;
  private listener: RequestListener = (request, response) => {
    if (this.early.push([request, response]) > MAX_EARLY_REQUESTS) this.early.shift()?.[1].destroy();
  };

  private constructor() {
    // A whole request has no time limit. The roles bound each silence instead, so that slow uploads can finish.
    const options = { keepAliveTimeout: KEEP_ALIVE_MS, requestTimeout: 0, headersTimeout: 60_000, noDelay: true };
    this.server = createServer(options, (request, response) => {
      if (this.closing) response.shouldKeepAlive = false;
      this.listener(request, response);
    });
    this.server.on('connection', (socket: Socket) => {
      // The router hands a socket back each time that it declines an upgrade on it.
      if (this.sockets.has(socket)) return;
      this.sockets.add(socket.once('close', () => this.sockets.delete(socket)));
    });
  }

  static async bind(host: string, number: number, flag: string): Promise<Port> {
    const port = new Port();
    await port.listen(port.server, host, number, flag);
    return port;
  }

  /** Takes connections at a further port number, and serves them like its own. */
  async alsoBind(host: string, number: number, flag: string): Promise<void> {
    const acceptor = new NetServer({ allowHalfOpen: true, noDelay: true });
    acceptor.on('connection', (socket) => this.server.emit('connection', socket));
    await this.listen(acceptor, host, number, flag);
  }

  get number(): number {
    return (this.server.address() as AddressInfo).port;
  }

  serve(listener: RequestListener): void {
    this.listener = listener;
    for (const [request, response] of this.early.splice(0)) if (!response.destroyed) listener(request, response);
  }

  /** Takes no more connections and lets requests finish, for up to `timeoutMs`. Upgraded sockets are their owner's. */
  close(timeoutMs: number): Promise<void> {
    this.closing ??= new Promise((resolve) => {
      let traffic = this.traffic();
      const sweep = setInterval(() => {
        const before = traffic;
        traffic = this.traffic();
        if (traffic === before) this.closeIdle();
      }, LINGER_MS);
      const deadline = setTimeout(() => {
        this.server.closeAllConnections();
        done();
      }, timeoutMs);
      const done = (): void => {
        clearInterval(sweep);
        clearTimeout(deadline);
        resolve();
      };
      // http.Server's own close() would cut idle connections at once, racing with requests already on their way.
      const closed = this.acceptors.map((each) => new Promise((end) => NetServer.prototype.close.call(each, end)));
      void Promise.all(closed).then(done);
    });
    return this.closing;
  }

  private async listen(acceptor: NetServer, host: string, number: number, flag: string): Promise<void> {
    // Given no host, Node takes `::` for both families, and falls back to IPv4 where the kernel has no IPv6.
    const address = host === '::' ? undefined : host;
    try {
      await once(acceptor.listen({ host: address, port: number, backlog: BACKLOG }), 'listening');
    } catch (error) {
      const reason = BIND_FAILURES[(error as NodeJS.ErrnoException).code ?? ''] ?? messageOf(error);
      throw new StartupError(`cannot listen on ${host}:${number} (${flag}): ${reason}`);
    }
    this.acceptors.push(acceptor);
  }

  private traffic(): number {
    return [...this.sockets].reduce((sum, socket) => sum + socket.bytesRead + socket.bytesWritten, 0);
  }

  private closeIdle(): void {
    this.server.closeIdleConnections();
    // Node counts a connection that has never been used as busy.
    for (const socket of this.sockets) if (socket.bytesRead === 0) socket.destroy();
  }
}

/** This token injects the router's public `Port`. */
export const PUBLIC_PORT = Symbol('PublicPort');
/** This token injects the router's `Port` for calls between functions. */
export const CALL_PORT = Symbol('CallPort');
/** This token injects the `Port` that a role's Nest application serves. */
export const CONTROL_PORT = Symbol('ControlPort');
