import type { Cors } from '../../../api/resources/http-trigger.js';

const DEFAULT_MAX_AGE_SECONDS = 600;

/** A trigger's `cors`, as response headers: flat lists of names and values. */
export class CorsPolicy {
  private readonly origins: Set<string>;
  private readonly methods: string[];

  constructor(
    private readonly cors: Cors,
    triggerMethods: readonly string[],
  ) {
    this.origins = new Set(cors.origins.map((origin) => origin.toLowerCase()));
    this.methods = (cors.methods?.length ? cors.methods : triggerMethods).map((method) => method.toUpperCase());
  }

  /** For an ordinary request's answer. */
  headers(origin: string | undefined): string[] {
    const headers = this.open ? [] : ['vary', 'Origin'];
    if (this.grant(origin, headers) && this.cors.exposeHeaders?.length) {
      headers.push('access-control-expose-headers', this.cors.exposeHeaders.join(', '));
    }
    return headers;
  }

  /** For a preflight's answer. One that grants nothing is how a browser is told no. */
  preflight(origin: string, method: string, askedHeaders: string | undefined): string[] {
    const headers = ['vary', 'Origin, Access-Control-Request-Method, Access-Control-Request-Headers'];
    if (!this.grant(origin, headers)) return headers;
    const allowedHeaders = this.cors.headers?.join(', ') ?? askedHeaders;
    headers.push('access-control-allow-methods', this.methods.length > 0 ? this.methods.join(', ') : method);
    if (allowedHeaders) headers.push('access-control-allow-headers', allowedHeaders);
    headers.push('access-control-max-age', String(this.cors.maxAgeSeconds ?? DEFAULT_MAX_AGE_SECONDS));
    return headers;
  }

  private get open(): boolean {
    return this.origins.has('*');
  }

  private grant(origin: string | undefined, headers: string[]): boolean {
    // Credentials go to named origins only: with `*`, any site could act as the user.
    if (this.open) headers.push('access-control-allow-origin', '*');
    else if (origin === undefined || !this.origins.has(origin.toLowerCase())) return false;
    else {
      headers.push('access-control-allow-origin', origin);
      if (this.cors.credentials) headers.push('access-control-allow-credentials', 'true');
    }
    return true;
  }
}
