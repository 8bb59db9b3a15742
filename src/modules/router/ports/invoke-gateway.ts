import { Injectable } from '@nestjs/common';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { PlatformError } from '../../../api/errors.js';
import { HEADER } from '../../../api/headers.js';
import { INTERNAL_PATH } from '../../../api/protocol/internal.js';
import { RUNTIME_HEADER } from '../../../api/protocol/runtime.js';
import { FunctionHandler } from '../calls/function-handler.js';
import { routesNotLoaded } from '../calls/problems.js';
import { requestIdOf } from '../calls/request-headers.js';
import { FunctionCatalog } from '../routes/function-catalog.js';
import { HttpTriggerSet } from '../routes/http-trigger-set.js';
import { cutAfter, decodeSegment } from '../routes/request-target.js';
import type { Destination } from '../routes/route.js';
import { addressOf } from './peers.js';

const PREFIX = `${INTERNAL_PATH.invoke}/`;
const CATCH_UP_MS = 1000;

/** Serves `invoke` on the admin port: a call by a function's name, with no trigger, for the function's owner. */
@Injectable()
export class InvokeGateway {
  constructor(
    private readonly triggers: HttpTriggerSet,
    private readonly catalog: FunctionCatalog,
    private readonly handler: FunctionHandler,
  ) {}

  /** True if the request is an `invoke`, which is then taken care of. */
  intercept(request: IncomingMessage, response: ServerResponse): boolean {
    if (!request.url?.startsWith(PREFIX)) return false;
    const [head, url] = cutAfter(request.url.slice(PREFIX.length - 1), 1);
    void this.invoke(request, response, decodeSegment(head.slice(1)), url);
    return true;
  }

  private async invoke(request: IncomingMessage, response: ServerResponse, name: string, url: string): Promise<void> {
    const peer = { address: addressOf(request.socket), trusted: true };
    // People test what they have just deployed, so this router first learns of it, if the controller is there to ask.
    await Promise.race([this.triggers.replica.poll(), sleep(CATCH_UP_MS, undefined, { ref: false })]);
    this.handler.handle({
      request,
      response,
      peer,
      kind: 'plain',
      target: { host: request.headers.host ?? '', url, segments: [] },
      requestId: requestIdOf(request, peer),
      owner: true,
      entrance: { route: () => this.route(name, request.headers[HEADER.version]?.toString(), url) },
    });
  }

  private route(name: string, uid: string | undefined, url: string): Destination {
    if (!this.triggers.replica.loaded) throw routesNotLoaded();
    if (!this.catalog.has(name)) throw new PlatformError('not_found', `There is no function named "${name}".`);
    const listed = this.triggers.replica.all('function').get(name);
    if (!uid && listed && listed.liveUid === undefined) {
      const reason = listed.error === undefined ? `is ${listed.status}.` : `failed: ${listed.error}`;
      throw new PlatformError('function_not_ready', `The function has no live version. Its newest ${reason}`);
    }
    return {
      function: uid ? { name, uid } : { name },
      url,
      prefix: '',
      headers: [RUNTIME_HEADER.debug, '1'],
      cors: undefined,
      pattern: 'invoke',
    };
  }
}
