import { HEADER } from '../../../api/headers.js';
import type { Cors } from '../../../api/resources/http-trigger.js';
import type { InboundRequest } from '../calls/inbound-request.js';
import type { Stage } from '../calls/stage.js';
import type { MutableRouter } from '../routes/mutable-router.js';
import type { RequestTarget } from '../routes/request-target.js';
import type { Route, StageBuilder } from '../routes/route.js';

const DEFAULT_MAX_AGE_SECONDS = 600;
const ANY_ORIGIN: Cors = { origins: ['*'] };

/** Chooses the CORS headers of a call's response, whether the function or the router writes it. */
export class CorsStage implements StageBuilder {
  build({ trigger: { cors } }: Route): Stage | undefined {
    if (!cors) return undefined;
    const origins = originsOf(cors);
    const exposed = cors.exposeHeaders?.length ? ['access-control-expose-headers', cors.exposeHeaders.join(', ')] : [];
    return ({ inbound }, destination) => {
      const headers = origins.has('*') ? [] : ['vary', 'Origin'];
      if (grant(cors, origins, inbound.request.headers.origin, headers)) headers.push(...exposed);
      destination.cors = headers;
    };
  }
}

/**
 * Answers a preflight for the route that the real request would take. It never becomes a call, so it passes no stage.
 * Returns false if the request is no preflight or no `cors` or `auth` bears on it, which leaves it to a function.
 */
export function answerPreflight(router: MutableRouter, inbound: InboundRequest): boolean {
  const { request, response, target, requestId } = inbound;
  const { origin, 'access-control-request-method': method } = request.headers;
  if (origin === undefined || method === undefined) return false;
  const route = router.find(target, method);
  const cors = route && (route.trigger.cors ?? corsOfGuarded(router, route, target));
  if (!cors) return false;

  const headers = ['vary', 'Origin, Access-Control-Request-Method, Access-Control-Request-Headers'];
  // A browser takes a preflight that grants nothing as a refusal.
  if (grant(cors, originsOf(cors), origin, headers)) {
    const methods = cors.methods?.length ? cors.methods : route.methods;
    const allowedHeaders = cors.headers
      ? withCredentials(cors.headers, route).join(', ')
      : request.headers['access-control-request-headers'];
    headers.push('access-control-allow-methods', methods.length > 0 ? methods.join(', ').toUpperCase() : method);
    if (allowedHeaders) headers.push('access-control-allow-headers', allowedHeaders);
    headers.push('access-control-max-age', String(cors.maxAgeSeconds ?? DEFAULT_MAX_AGE_SECONDS));
  }
  response.writeHead(204, [...headers, HEADER.requestId, requestId]).end();
  return true;
}

/**
 * A preflight has no credentials, and a function that ignores the method would serve it as a call. So the router lets
 * the browser go on to the real request, which needs a key or a token, and whose answer the app's own headers govern.
 * Cookies are not granted. A route that lists OPTIONS and has no `auth` is there to answer in the router's place.
 */
function corsOfGuarded(router: MutableRouter, route: Route, target: RequestTarget): Cors | undefined {
  // An open route may have only a guarded one, such as `/*`, to take its preflights.
  if (!route.trigger.auth) return router.isShut(target, 'OPTIONS') ? ANY_ORIGIN : undefined;
  const own = router.find(target, 'OPTIONS');
  return own?.methods.includes('OPTIONS') && !own.trigger.auth ? undefined : ANY_ORIGIN;
}

/** No page could call a guarded route if the headers that carry its credentials were not allowed. */
function withCredentials(headers: string[], { trigger: { auth } }: Route): string[] {
  const needed = [...(auth?.apiKeys ? [HEADER.apiKey] : []), ...(auth?.jwt ? ['authorization'] : [])];
  return [...headers, ...needed.filter((name) => !headers.some((listed) => listed.toLowerCase() === name))];
}

const originsOf = (cors: Cors): Set<string> => new Set(cors.origins.map((origin) => origin.toLowerCase()));

function grant(cors: Cors, origins: Set<string>, origin: string | undefined, headers: string[]): boolean {
  // Credentials go to named origins only: with `*`, any site could act as the user.
  if (origins.has('*')) headers.push('access-control-allow-origin', '*');
  else if (origin === undefined || !origins.has(origin.toLowerCase())) return false;
  else {
    headers.push('access-control-allow-origin', origin);
    if (cors.credentials) headers.push('access-control-allow-credentials', 'true');
  }
  return true;
}
