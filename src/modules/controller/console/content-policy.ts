import { discover } from '../../platform/jwt/issuer-keys.js';

/** The editor injects its styles; nothing else may be inline, or come from elsewhere. */
const POLICY =
  "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data:; base-uri 'none'; frame-ancestors 'none'";

const DISCOVERY_TIMEOUT_MS = 2000;
/** Anyone may load the page, so the provider is asked at most this often. */
const REFRESH_MS = 60_000;
const RETRY_MS = 5000;

/** A URL's host may hold a ";" or a ",", which would start a directive or a policy of the provider's choosing. */
function originOf(url: unknown): string[] {
  const origin = typeof url === 'string' && URL.canParse(url) ? new URL(url).origin : '';
  return /^https?:\/\/[-\w.:[\]]+$/.test(origin) ? [origin] : [];
}

/** Gives the console's Content-Security-Policy, which lets it reach a provider's endpoints on whatever hosts they are. */
export function contentPolicy(issuer: string | undefined): () => Promise<string> {
  if (issuer === undefined) return () => Promise.resolve(POLICY);
  let endpoints: unknown[] = [];
  let discovery = Promise.resolve();
  let askAgainAt = 0;
  const ask = async (): Promise<void> => {
    askAgainAt = Date.now() + RETRY_MS;
    const found = await discover(issuer, { signal: AbortSignal.timeout(DISCOVERY_TIMEOUT_MS) });
    endpoints = [found.token_endpoint, found.revocation_endpoint];
    askAgainAt = Date.now() + REFRESH_MS;
  };
  return async () => {
    // While the provider is down, the page still has to load for those who have a token.
    if (Date.now() >= askAgainAt) discovery = ask().catch(() => undefined);
    if (endpoints.length === 0) await discovery;
    return `${POLICY}; connect-src 'self' ${[...new Set([issuer, ...endpoints].flatMap(originOf))].join(' ')}`;
  };
}
