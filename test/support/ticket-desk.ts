import { createHash, randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type ServerResponse } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { PlatformError } from '../../src/api/errors.js';
import { type CodeManifest, INTERNAL_PATH } from '../../src/api/protocol/internal.js';
import { sendProblem } from '../../src/modules/platform/http/problem.js';
import { detectFormat } from '../../src/runtime/fetcher/archive/format.js';

type Deliver = (response: ServerResponse, bytes: Buffer) => unknown;

/** Stands in for the controller's side of tickets, so that a test can deliver what a real one never would. */
export class TicketDesk {
  url = '';
  /** By ticket. */
  readonly uploads = new Map<string, Buffer>();
  /** By method and path, for what a fetcher asks with a grant. */
  readonly routes = new Map<string, Deliver>();
  private readonly grants = new Map<string, { bytes: Buffer; deliver: Deliver }>();

  readonly server = createServer(async (request, response) => {
    const body = await buffer(request);
    if (request.url === INTERNAL_PATH.buildOutput) this.uploads.set(request.headers.authorization!.slice(7), body);
    const route = this.routes.get(`${request.method} ${request.url!.split('?')[0]}`);
    if (route) return route(response, body);
    if (request.url !== INTERNAL_PATH.redeem) return response.end();
    const grant = this.grants.get(JSON.parse(body.toString()).ticket);
    if (!grant) return sendProblem(response, new PlatformError('unauthorized', 'Unknown ticket.'), randomUUID());
    return grant.deliver(response, grant.bytes);
  });

  async start() {
    await once(this.server.listen(0, '127.0.0.1'), 'listening');
    this.url = `http://127.0.0.1:${(this.server.address() as any).port}`;
  }

  stop() {
    this.server.close().closeAllConnections();
  }

  /** Gives a ticket for the code. */
  grant(source: string | Buffer, fields: Partial<CodeManifest> = {}, deliver: Deliver = (to, bytes) => to.end(bytes)) {
    const code = Buffer.from(source);
    const manifest: CodeManifest = {
      ...{ name: 'hello', uid: 'uid-1', env: {}, requestsPerInstance: 10, timeoutSeconds: 60 },
      ...{ format: detectFormat(code), size: code.length, sha256: createHash('sha256').update(code).digest('hex') },
      limits: { maxBytes: 2 ** 30, maxEntries: 10_000 },
      ...fields,
    };
    const ticket = randomUUID();
    const line = Buffer.from(`${JSON.stringify(manifest)}\n`);
    this.grants.set(ticket, { bytes: manifest.grant === undefined ? Buffer.concat([line, code]) : line, deliver });
    return ticket;
  }
}
