import type { RequestHandler } from 'http-proxy-middleware';
import type { ClientRequest, IncomingMessage } from 'node:http';
import type { Socket } from 'node:net';
import { TCP_KEEP_ALIVE_MS } from '../../../api/clients/connect.js';
import { CONNECT_TIMEOUT_MS } from '../instances/connection.js';
import type { Attempt, Transport } from './attempt.js';
import { headerRecord } from './hop-by-hop.js';

const UPGRADE = ['connection', 'Upgrade', 'upgrade', 'websocket'];
const NO_BYTES = Buffer.alloc(0);

/** The middleware sees the request in this form. */
type Handshake = IncomingMessage & { transport: SocketTransport };

/** Proxies a WebSocket through http-proxy-middleware. The socket holds its slot on the instance while it is open. */
export class SocketTransport implements Transport {
  private static middleware: Promise<RequestHandler<Handshake>> | undefined;
  private url = '/';
  private outgoing: ClientRequest | undefined;
  private answer: IncomingMessage | undefined;
  private tunnel: Socket | undefined;

  constructor(private readonly attempt: Attempt) {}

  send(url: string, headers: string[]): void {
    const { request } = this.attempt.call.inbound;
    const record = headerRecord([...this.attempt.instance.headers.pairs.flat(), ...headers, ...UPGRADE]);
    // Node's client and the middleware each want some headers as plain strings.
    const flat = Object.entries(record).map(
      ([name, values]) => [name, values.length > 1 ? values : values[0]] as const,
    );
    const handshake = Object.create(request, {
      headers: { value: Object.fromEntries(flat) },
      // The middleware drops a request whose URL it cannot parse, and tells nobody.
      url: { value: '/' },
      transport: { value: this },
    }) as Handshake;
    this.url = url;
    (SocketTransport.middleware ??= SocketTransport.load())
      .then((middleware) => {
        if (!this.attempt.settled) middleware.upgrade(handshake, request.socket, NO_BYTES);
      })
      .catch((error: unknown) => this.attempt.onError(error));
  }

  disconnect(complete: boolean): void {
    if (!this.tunnel) this.outgoing?.destroy();
    else if (complete) this.attempt.call.inbound.request.socket.destroySoon();
    else this.tunnel.destroySoon();
  }

  resume(): void {
    this.answer?.resume();
  }

  /** The middleware is loaded with the first WebSocket, which keeps it out of the start-up time. */
  private static async load(): Promise<RequestHandler<Handshake>> {
    const { createProxyMiddleware } = await import('http-proxy-middleware');
    return createProxyMiddleware<Handshake>({
      router: ({ transport }) => transport.attempt.instance.endpoint.url,
      on: {
        proxyReqWs: (outgoing, { transport }) => transport.onRequest(outgoing),
        error: (error, { transport }) => transport.attempt.onError(error),
      },
    });
  }

  private onRequest(outgoing: ClientRequest): void {
    this.outgoing = outgoing;
    // The middleware tidies the path, and the function must see the caller's.
    outgoing.path = this.url;
    outgoing.once('upgrade', (answer: IncomingMessage, tunnel: Socket) => this.onOpen(answer, tunnel));
    outgoing.once('information', () => this.attempt.onInterim());
    outgoing.once('socket', (socket: Socket) => {
      // On anything but a 101 the middleware would close the caller's socket, which would rule out a retry.
      outgoing.removeAllListeners('response').on('response', (answer: IncomingMessage) => this.onAnswer(answer));
      outgoing.removeAllListeners('error').on('error', (error) => this.attempt.onError(error));
      const timer = setTimeout(() => outgoing.destroy(new Error('connect timed out')), CONNECT_TIMEOUT_MS);
      socket.once('close', () => clearTimeout(timer));
      socket.once('connect', () => {
        clearTimeout(timer);
        this.attempt.onConnect();
      });
      if (this.attempt.settled) outgoing.destroy();
    });
  }

  /** Runs just before the middleware passes the answer on and joins the two sockets. */
  private onOpen(answer: IncomingMessage, tunnel: Socket): void {
    this.tunnel = tunnel;
    this.attempt.stopTimer();
    // The middleware sets a delay of its own after this.
    process.nextTick(() => tunnel.setKeepAlive(true, TCP_KEEP_ALIVE_MS));
    answer.headers = headerRecord([...UPGRADE, ...this.attempt.readHead(answer.rawHeaders).headers]);
    this.attempt.call.answering(101);
    this.attempt.call.staysOpen();
    tunnel.once('close', () => this.attempt.settle(undefined, true));
  }

  private onAnswer(answer: IncomingMessage): void {
    this.answer = answer;
    answer.on('error', (error) => this.attempt.onError(error));
    answer.on('end', () => this.attempt.forwardEnd());
    answer.on('data', (chunk: Buffer) => {
      if (!this.attempt.onData(chunk)) answer.pause();
    });
    try {
      this.attempt.forwardHead(answer.statusCode ?? 502, answer.rawHeaders, answer.statusMessage ?? '');
    } catch (error) {
      this.attempt.onError(error);
    }
  }
}
