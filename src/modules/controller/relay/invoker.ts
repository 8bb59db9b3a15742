import { Inject, Injectable } from '@nestjs/common';
import { randomUUID } from 'node:crypto';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { hasCode, PlatformError } from '../../../api/errors.js';
import { HEADER } from '../../../api/headers.js';
import { INTERNAL_PATH } from '../../../api/protocol/internal.js';
import { FUNCTION_DEFAULTS } from '../../../api/resources/defaults.js';
import { CONFIG, type Config } from '../../platform/config/config.js';
import { sendProblem } from '../../platform/http/problem.js';
import { FunctionStore } from '../functions/function-store.js';
import { Relay } from './relay.js';

const INVOKE_URL = /^\/v1\/functions\/([a-z0-9-]{1,63})\/invoke([/?].*)?$/;

/** Past the router's own limits, which end a call with a better error. */
const MARGIN_SECONDS = 10;

/** With these, a function's answer could act on the controller's origin in a browser. */
const DROPPED_HEADERS = ['service-worker-allowed', 'clear-site-data', 'strict-transport-security', 'alt-svc'];

/** Calls a function with no trigger. It takes the request ahead of Fastify, so any method and any body pass as sent. */
@Injectable()
export class Invoker {
  constructor(
    private readonly relay: Relay,
    private readonly functions: FunctionStore,
    @Inject(CONFIG) private readonly config: Config,
  ) {}

  /** Whether it has taken the request. */
  take(request: IncomingMessage, response: ServerResponse): boolean {
    const [, name, rest = ''] = INVOKE_URL.exec(request.url ?? '') ?? [];
    if (name === undefined) return false;
    const requestId = randomUUID();
    response.setHeader('content-security-policy', 'sandbox');
    this.invoke(request, response, name, rest, requestId).catch((error: unknown) => {
      const problem = error instanceof PlatformError ? error : new PlatformError('unavailable', 'The relay failed.');
      sendProblem(response, problem, requestId);
    });
    return true;
  }

  private async invoke(
    request: IncomingMessage,
    response: ServerResponse,
    name: string,
    rest: string,
    requestId: string,
  ): Promise<void> {
    // A link or an image on another site sends no Origin, yet would run the function.
    if (request.headers['sec-fetch-site'] === 'cross-site') {
      throw new PlatformError('forbidden', 'A page of another site may not invoke a function.');
    }
    const timeoutMs = await this.timeLimitMs(name, request.headers[HEADER.version]?.toString());
    await this.relay.pass(request, response, {
      peer: 'router',
      path: `${INTERNAL_PATH.invoke}/${name}${rest}`,
      requestId,
      timeoutMs,
      onAnswer: ({ headers }) => {
        for (const dropped of DROPPED_HEADERS) Reflect.deleteProperty(headers, dropped);
        Object.assign(headers, { 'content-security-policy': 'sandbox', 'x-content-type-options': 'nosniff' });
      },
    });
  }

  /** The longest that a router can take to answer a call. */
  async timeLimitMs(name: string, uid: string | undefined): Promise<number> {
    return (this.config.instanceWait + (await this.timeoutOf(name, uid)) + MARGIN_SECONDS) * 1000;
  }

  /** Throws `not_found`. While the store is down, the router may still know the function. */
  private async timeoutOf(name: string, uid: string | undefined): Promise<number> {
    try {
      return (await this.functions.get(name, uid)).timeoutSeconds;
    } catch (error) {
      if (hasCode(error, 'store_unavailable')) return FUNCTION_DEFAULTS.timeoutSeconds;
      throw error;
    }
  }
}
