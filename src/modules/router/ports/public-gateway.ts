import { type BeforeApplicationShutdown, Inject, Injectable, type OnModuleInit } from '@nestjs/common';
import { randomUUID } from 'node:crypto';
import type { IncomingMessage, ServerResponse } from 'node:http';
import type { Socket } from 'node:net';
import { BurstGate } from '../../../api/burst-gate.js';
import { PlatformError } from '../../../api/errors.js';
import { HEADER } from '../../../api/headers.js';
import { CONFIG, type Config } from '../../platform/config/config.js';
import { Health } from '../../platform/health/health.js';
import { type Port, PUBLIC_PORT } from '../../platform/http/port.js';
import { endSocketWithProblem } from '../../platform/http/problem.js';
import { FunctionHandler } from '../calls/function-handler.js';
import type { InboundRequest } from '../calls/inbound-request.js';
import { answerProblem, discardBody, routesNotLoaded } from '../calls/problems.js';
import { requestIdOf } from '../calls/request-headers.js';
import type { Destination } from '../calls/stage.js';
import { answerPreflight } from '../guards/cors.js';
import { HttpTriggerSet } from '../routes/http-trigger-set.js';
import { MutableRouter } from '../routes/mutable-router.js';
import { parseTarget } from '../routes/request-target.js';
import { RouterMetrics } from '../telemetry/router-metrics.js';
import { answerHealthCheck, isHealthCheck } from './health-check.js';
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
    private readonly health: Health,
  ) {
    this.peers = new Peers(config);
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

  route({ request, target }: InboundRequest): Destination {
    if (!this.triggers.replica.loaded) throw routesNotLoaded();
    return this.router.match(target, request.method ?? '').destination(target.url);
  }

  private schedule(request: IncomingMessage, response: ServerResponse, kind: InboundRequest['kind']): void {
    if (!response.socket) awaitTurn(request, response, () => this.receive(request, response, kind));
    else if (this.gate.closed) this.gate.hold(() => this.receive(request, response, kind));
    else this.receive(request, response, kind);
  }

  private receive(request: IncomingMessage, response: ServerResponse, kind: InboundRequest['kind']): void {
    const peer = this.peers.of(request.socket);
    const requestId = requestIdOf(request, peer);
    if (isHealthCheck(request, peer)) {
      void answerHealthCheck(response, this.health, requestId);
      return;
    }
    let inbound: InboundRequest;
    try {
      if (request.headers[HEADER.keyFetch] !== undefined)
        throw new PlatformError('forbidden', "A route's signing keys cannot be fetched from the platform itself.");
      const target = parseTarget(request.url ?? '', request.headers.host);
      inbound = { request, response, kind, target, peer, requestId, privileged: false };
      if (request.method === 'OPTIONS' && answerPreflight(this.router, inbound)) {
        discardBody(request);
        return;
      }
    } catch (error) {
      const problem = error instanceof PlatformError ? error : new PlatformError('invalid_argument', 'Bad headers.');
      this.metrics.countUnrouted(problem.code);
      answerProblem(response, problem, requestId);
      discardBody(request);
      return;
    }
    this.handler.handle(inbound, this);
  }
}

function refuseMalformed(error: NodeJS.ErrnoException, socket: Socket): void {
  const problem = new PlatformError('invalid_argument', `Malformed request: ${error.message}`);
  // Bytes written into the middle of an answer would pass for a part of it.
  if (answerInProgress(socket)?.headersSent || !socket.writable || !error.code?.startsWith('HPE_')) socket.destroy();
  else endSocketWithProblem(socket, problem, randomUUID());
}
