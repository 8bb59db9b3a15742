import { type BeforeApplicationShutdown, Inject, Injectable, type OnModuleInit } from '@nestjs/common';
import { randomUUID } from 'node:crypto';
import type { IncomingMessage, ServerResponse } from 'node:http';
import type { Socket } from 'node:net';
import { BurstGate } from '../../../api/burst-gate.js';
import { PlatformError } from '../../../api/errors.js';
import { HEADER } from '../../../api/headers.js';
import { CONFIG, type Config } from '../../platform/config/config.js';
import { type Port, PUBLIC_PORT } from '../../platform/http/port.js';
import { endSocketWithProblem } from '../../platform/http/problem.js';
import type { Arrival } from '../calls/call.js';
import { FunctionHandler } from '../calls/function-handler.js';
import { answerProblem, dropRest, routesNotLoaded } from '../calls/problems.js';
import { requestIdOf } from '../calls/request-headers.js';
import { HttpTriggerSet } from '../routes/http-trigger-set.js';
import { MutableRouter } from '../routes/mutable-router.js';
import { parseTarget, type RequestTarget } from '../routes/request-target.js';
import type { Destination } from '../routes/route.js';
import { RouterMetrics } from '../telemetry/router-metrics.js';
import { Peers } from './peers.js';
import { answerInProgress, awaitTurn } from './pipelining.js';
import { Upgrades } from './upgrades.js';

/** Serves the public port: users' routes and nothing else, on Node's own server, with no framework in the way. */
@Injectable()
export class PublicGateway implements OnModuleInit, BeforeApplicationShutdown {
  private readonly peers: Peers;
  private readonly gate = new BurstGate();
  private readonly upgrades: Upgrades;

  constructor(
    @Inject(CONFIG) private readonly config: Config,
    @Inject(PUBLIC_PORT) private readonly port: Port,
    private readonly triggers: HttpTriggerSet,
    private readonly router: MutableRouter,
    private readonly handler: FunctionHandler,
    private readonly metrics: RouterMetrics,
  ) {
    this.peers = new Peers(config.trustedProxies);
    this.upgrades = new Upgrades(port.server, (request, response) => this.receive(request, response, 'websocket'));
  }

  onModuleInit(): void {
    const { server } = this.port;
    server.on('connection', () => this.gate.onConnection());
    server.on('checkContinue', (request, response) => this.schedule(request, response, 'continue'));
    server.on('clientError', (error, socket) => refuseMalformed(error, socket as Socket));
    this.port.serve((request, response) => this.schedule(request, response, 'plain'));
  }

  async beforeApplicationShutdown(): Promise<void> {
    this.upgrades.closeSoon();
    await this.port.close(this.config.shutdownTimeout * 1000);
  }

  route({ method = '', headers }: IncomingMessage, target: RequestTarget): Destination {
    if (!this.triggers.replica.loaded) throw routesNotLoaded();
    return this.router.match(target, method).destination(target, headers.origin);
  }

  private schedule(request: IncomingMessage, response: ServerResponse, kind: Arrival['kind']): void {
    if (!response.socket) awaitTurn(request, response, () => this.receive(request, response, kind));
    else if (this.gate.closed) this.gate.hold(() => this.receive(request, response, kind));
    else this.receive(request, response, kind);
  }

  private receive(request: IncomingMessage, response: ServerResponse, kind: Arrival['kind']): void {
    const peer = this.peers.of(request.socket);
    const requestId = requestIdOf(request, peer);
    let target: RequestTarget;
    try {
      target = parseTarget(request.url ?? '', request.headers.host);
      if (request.method === 'OPTIONS' && this.answerPreflight(request, response, target, requestId)) return;
    } catch (error) {
      const problem = error instanceof PlatformError ? error : new PlatformError('invalid_argument', 'Bad headers.');
      this.metrics.countUnrouted(problem.code);
      answerProblem(response, problem, requestId);
      dropRest(request);
      return;
    }
    this.handler.handle({ request, response, kind, target, peer, requestId, owner: false, entrance: this });
  }

  /** A preflight belongs to the route that the real request would take. Without `cors` there, it is the function's. */
  private answerPreflight(
    request: IncomingMessage,
    response: ServerResponse,
    target: RequestTarget,
    id: string,
  ): boolean {
    const {
      origin,
      'access-control-request-method': method,
      'access-control-request-headers': asked,
    } = request.headers;
    if (origin === undefined || method === undefined) return false;
    const cors = this.router.find(target, method)?.cors;
    if (!cors) return false;
    response.writeHead(204, [...cors.preflight(origin, method, asked), HEADER.requestId, id]).end();
    dropRest(request);
    return true;
  }
}

function refuseMalformed(error: NodeJS.ErrnoException, socket: Socket): void {
  // Bytes written into the middle of an answer would pass for a part of it.
  const answering = answerInProgress(socket)?.headersSent;
  if (answering || !socket.writable || !error.code?.startsWith('HPE_')) socket.destroy();
  else
    endSocketWithProblem(
      socket,
      new PlatformError('invalid_argument', `Malformed request: ${error.message}`),
      randomUUID(),
    );
}
