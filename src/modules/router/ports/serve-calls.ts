import { randomUUID } from 'node:crypto';
import type { IncomingMessage, ServerResponse } from 'node:http';
import type { Socket } from 'node:net';
import { BurstGate } from '../../../api/burst-gate.js';
import { PlatformError } from '../../../api/errors.js';
import type { Port } from '../../platform/http/port.js';
import { endSocketWithProblem } from '../../platform/http/problem.js';
import type { InboundRequest } from '../calls/inbound-request.js';
import { answerInProgress, awaitTurn } from './pipelining.js';
import { Upgrades } from './upgrades.js';

type Kind = InboundRequest['kind'];
type Receiver = (request: IncomingMessage, response: ServerResponse, kind: Kind) => void;

/** Hands each request of a port to `receive` when its turn has come. The port's WebSockets are closed through the result. */
export function serveCalls(port: Port, receive: Receiver): Upgrades {
  const { server } = port;
  const gate = new BurstGate();
  const schedule: Receiver = (request, response, kind) => {
    if (!response.socket) awaitTurn(request, response, () => receive(request, response, kind));
    else if (gate.closed) gate.hold(() => receive(request, response, kind));
    else receive(request, response, kind);
  };
  server.on('connection', () => gate.onConnection());
  server.on('checkContinue', (request, response) => schedule(request, response, 'continue'));
  server.on('clientError', (error, socket) => refuseMalformed(error, socket as Socket));
  port.serve((request, response) => schedule(request, response, 'plain'));
  return new Upgrades(server, (request, response) => receive(request, response, 'websocket'));
}

function refuseMalformed(error: NodeJS.ErrnoException, socket: Socket): void {
  const problem = new PlatformError('invalid_argument', `Malformed request: ${error.message}`);
  // Bytes written into the middle of an answer would pass for a part of it.
  if (answerInProgress(socket)?.headersSent || !socket.writable || !error.code?.startsWith('HPE_')) socket.destroy();
  else endSocketWithProblem(socket, problem, randomUUID());
}
