import { PlatformError } from '../../../api/errors.js';
import type { Route } from '../routes/route.js';

const EXPOSED = ['Retry-After', 'WWW-Authenticate', 'X-Fission-Error', 'X-Request-Id'];

/** Makes the errors of one route's guards, with the headers that let a page read them. */
export class Refusals {
  private readonly forPages: Record<string, string>;

  constructor({ trigger: { cors, auth } }: Route) {
    const exposed = { 'access-control-expose-headers': [...(cors?.exposeHeaders ?? []), ...EXPOSED].join(', ') };
    // An app that sets its own CORS headers never sees a refused call, and a refusal holds nothing private.
    this.forPages = cors ? exposed : auth ? { ...exposed, 'access-control-allow-origin': '*' } : {};
  }

  unauthorized(detail: string, challenge: string): PlatformError {
    return new PlatformError('unauthorized', detail, { headers: { ...this.forPages, 'www-authenticate': challenge } });
  }

  unavailable(detail: string): PlatformError {
    return new PlatformError('unavailable', detail, { headers: { ...this.forPages, 'retry-after': '1' } });
  }

  rateLimited(detail: string, waitMs: number): PlatformError {
    const seconds = String(Math.max(1, Math.ceil(waitMs / 1000)));
    return new PlatformError('rate_limited', detail, { headers: { ...this.forPages, 'retry-after': seconds } });
  }
}
