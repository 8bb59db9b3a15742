import { type BeforeApplicationShutdown, Inject, Injectable, type OnModuleInit } from '@nestjs/common';
import type { RequestHandler } from 'http-proxy-middleware';
import { randomUUID } from 'node:crypto';
import { type IncomingMessage, ServerResponse } from 'node:http';
import type { Socket } from 'node:net';
import { PlatformError } from '../../../api/errors.js';
import { POOL_PATH } from '../../../api/protocol/pool.js';
import { admit } from '../../platform/auth/admission.js';
import { Authenticator } from '../../platform/auth/authenticator.js';
import { CONTROL_PORT, type Port } from '../../platform/http/port.js';
import { endSocketWithProblem, sendProblem } from '../../platform/http/problem.js';
import type { RawRoute } from '../../platform/role-app.js';
import { Leadership } from '../backends/backend.js';
import { Lifecycle } from '../lifecycle.js';
import { LogStreams } from '../logs/log-streams.js';
import { RouterStream } from '../routers/router-stream.js';
import { waitFor } from '../waiting.js';

/** This header marks a forwarded request, so that two standbys never pass one back and forth. */
const FORWARDED = 'x-fission-relayed';
const OWN_PATH = /^\/(healthz|readyz|metrics)(\?|$)/;
/** A request waits this long for a hand-over to end. */
const HAND_OVER_MS = 3000;
const HOLDER_CHECK_MS = 250;

const noneActs = (): PlatformError => new PlatformError('unavailable', 'No pool manager is acting at the moment.');

function refuse(peer: ServerResponse | Socket, error: PlatformError): void {
  if (peer instanceof ServerResponse) sendProblem(peer, error, randomUUID());
  else endSocketWithProblem(peer, error, randomUUID());
}

/** Takes the routers' upgrades and, while another pool manager acts, forwards everything to that one. */
@Injectable()
export class Gateway implements OnModuleInit, BeforeApplicationShutdown, RawRoute {
  readonly permission = 'platform:internal';
  private proxy: Promise<RequestHandler> | undefined;
  private readonly holders = new WeakMap<IncomingMessage, string>();

  constructor(
    private readonly lifecycle: Lifecycle,
    private readonly leadership: Leadership,
    private readonly routers: RouterStream,
    private readonly logStreams: LogStreams,
    @Inject(CONTROL_PORT) private readonly port: Port,
    private readonly authenticator: Authenticator,
  ) {}

  onModuleInit(): void {
    this.port.server.on('upgrade', (request, socket, head) => void this.upgrade(request, socket as Socket, head));
  }

  /** The streams stay open until the hand-over is done, since draining needs the routers' reports. */
  async beforeApplicationShutdown(): Promise<void> {
    await this.lifecycle.stop();
    this.routers.close();
    this.logStreams.close();
  }

  matches({ url = '' }: IncomingMessage): boolean {
    return !this.lifecycle.is('acting') && !OWN_PATH.test(url);
  }

  /** A request that has waited for this process to take over comes back through the server. */
  handle(request: IncomingMessage, response: ServerResponse): void {
    void this.route(request, response, {
      here: () => this.port.server.emit('request', request, response),
      there: (proxy) => void proxy(request, response),
    });
  }

  private async upgrade(request: IncomingMessage, socket: Socket, head: Buffer): Promise<void> {
    socket.on('error', () => socket.destroy());
    try {
      await admit(this.authenticator, request, socket, this.permission);
      if (request.url !== POOL_PATH.stream) throw new PlatformError('not_found', 'No stream has this path.');
    } catch (error) {
      refuse(socket, error as PlatformError);
      return;
    }
    await this.route(request, socket, {
      here: () => this.routers.accept(request, socket, head),
      there: (proxy) => proxy.upgrade(request, socket, head),
    });
  }

  private async route(
    request: IncomingMessage,
    peer: ServerResponse | Socket,
    ways: { here: () => void; there: (proxy: RequestHandler) => void },
  ): Promise<void> {
    const { lifecycle } = this;
    const holder = (): string | undefined =>
      lifecycle.is('standby') && !request.headers[FORWARDED] ? this.leadership.holderUrl : undefined;
    const hasLiveHolder = (): boolean => holder() !== undefined && !this.leadership.holderIsQuiet;
    await waitFor(() => lifecycle.is('acting') || lifecycle.is('stopped') || hasLiveHolder(), HAND_OVER_MS);
    const url = holder();
    if (peer.destroyed) return;
    if (lifecycle.is('acting')) ways.here();
    else if (url === undefined) refuse(peer, noneActs());
    else {
      this.holders.set(request, url);
      // A pod that is gone neither refuses a connection nor closes one, so forwarding ends with its holder's term.
      const check = setInterval(() => holder() === url || peer.destroy(), HOLDER_CHECK_MS);
      peer.once('close', () => clearInterval(check));
      ways.there(await (this.proxy ??= this.createProxy()));
    }
  }

  private async createProxy(): Promise<RequestHandler> {
    const { createProxyMiddleware, debugProxyErrorsPlugin, proxyEventsPlugin } = await import('http-proxy-middleware');
    return createProxyMiddleware({
      router: (request) => this.holders.get(request),
      headers: { [FORWARDED]: '1' },
      // This leaves out the library's logger, which throws on an answer from an IPv6 address.
      ejectPlugins: true,
      plugins: [debugProxyErrorsPlugin, proxyEventsPlugin],
      on: {
        error: (_error, _request, peer) => refuse(peer, noneActs()),
        // The library leaves its own side open when the caller's is cut, and a silent holder never closes it.
        proxyReq: (outgoing, _request, response) => response.once('close', () => outgoing.destroy()),
        proxyReqWs: (outgoing, _request, socket) => socket.once('close', () => outgoing.socket?.destroy()),
        proxyRes: (answer, _request, response) => {
          answer.once('error', () => response.destroy());
          // A followed log may have no line yet.
          setImmediate(() => response.flushHeaders());
        },
      },
    });
  }
}
