import { HEADER } from '../../../../api/headers.js';
import type { RouteAuth } from '../../../../api/resources/http-trigger.js';
import type { InboundRequest } from '../../calls/inbound-request.js';
import type { Destination } from '../../calls/stage.js';
import { decodeSegment, queryStart } from '../../routes/request-target.js';
import type { Clearance } from '../clearance.js';

const BEARER = /^bearer +/i;

/** Reads the credentials that a route takes into the call's clearance, and keeps its API key from the function. */
export function readCredentials(
  auth: RouteAuth,
  inbound: InboundRequest,
  destination: Destination,
  clearance: Clearance,
): void {
  const { headers } = inbound.request;
  if (auth.apiKeys) {
    clearance.apiKey ??= headers[HEADER.apiKey] as string | undefined;
    destination.withheld = HEADER.apiKey;
  }
  const { authorization } = headers;
  if (auth.jwt && authorization !== undefined && BEARER.test(authorization))
    clearance.token ??= authorization.slice('bearer'.length).trimStart();
  if (inbound.kind !== 'websocket') return;

  // A browser cannot set a WebSocket's headers. Apps log URLs, so the function sees the query without these.
  const key = auth.apiKeys && takeParameter(inbound, 'api_key');
  const token = auth.jwt && takeParameter(inbound, 'access_token');
  clearance.apiKey ??= key && Buffer.from(key).toString('latin1');
  clearance.token ??= token;
  destination.url = inbound.target.url;
}

/** Removes a parameter, and leaves the others as the caller wrote them. A `+` stays one, since keys are often base64. */
function takeParameter({ target }: InboundRequest, name: string): string | undefined {
  const start = queryStart(target.url);
  const parameters = target.url.slice(start + 1).split('&');
  const found = parameters.find((parameter) => parameter.startsWith(`${name}=`));
  if (found === undefined) return undefined;
  const others = parameters.filter((parameter) => !parameter.startsWith(`${name}=`));
  target.url = target.url.slice(0, start) + (others.length > 0 ? `?${others.join('&')}` : '');
  return decodeSegment(found.slice(name.length + 1));
}
