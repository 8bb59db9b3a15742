import { type Dispatcher, request } from 'undici';
import { messageOf } from '../../../api/errors.js';

const MAX_BYTES = 256 * 1024;
const MAX_REDIRECTS = 3;
const REDIRECTS = [301, 302, 303, 307, 308];

export interface FetchOptions {
  signal: AbortSignal;
  /** Every connection is made through this, those of redirects too, so it can refuse an address. */
  dispatcher?: Dispatcher | undefined;
}

/** Returns where a document or a redirect leads. What began on https stays there. */
export function nextUrl(from: URL, to: string): URL {
  const url = URL.canParse(to, from.href) ? new URL(to, from) : undefined;
  if (url?.protocol === 'https:' || url?.protocol === from.protocol) return url;
  throw new Error(`${nameOf(from)} leads to something other than an ${from.protocol.slice(0, -1)} URL`);
}

/** Fetches a small JSON object from an issuer. No error repeats any of the body. */
export async function fetchDocument(url: URL, options: FetchOptions): Promise<Record<string, unknown>> {
  const text = await fetchText(url, options).catch((cause: unknown) => {
    const reason = messageOf(cause instanceof AggregateError ? cause.errors[0] : cause);
    throw new Error(`${nameOf(url)} could not be fetched: ${options.signal.aborted ? 'it took too long' : reason}`);
  });
  try {
    const document: unknown = JSON.parse(text);
    if (typeof document === 'object' && document !== null) return document as Record<string, unknown>;
  } catch {
    // The parser's own message would quote the body.
  }
  throw new Error(`${nameOf(url)} is not a JSON object`);
}

async function fetchText(url: URL, options: FetchOptions, redirects = 0): Promise<string> {
  const sent = request(url, { ...options, headers: { accept: 'application/json', 'user-agent': 'fission-ts' } });
  const { statusCode, headers, body } = await untilAborted(sent, options.signal);
  if (statusCode !== 200) {
    body.on('error', () => undefined).destroy();
    const { location } = headers;
    if (!REDIRECTS.includes(statusCode) || typeof location !== 'string') throw new Error(`it answered ${statusCode}`);
    if (redirects === MAX_REDIRECTS) throw new Error(`it redirects more than ${MAX_REDIRECTS} times`);
    return fetchText(nextUrl(url, location), options, redirects + 1);
  }
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of body as AsyncIterable<Buffer>) {
    size += chunk.length;
    if (size > MAX_BYTES) throw new Error(`it is larger than ${MAX_BYTES / 1024} KiB`);
    chunks.push(chunk);
  }
  return new TextDecoder().decode(Buffer.concat(chunks));
}

/** undici heeds a signal only once it has a connection. */
function untilAborted<T>(pending: Promise<T>, signal: AbortSignal): Promise<T> {
  return new Promise((resolve, reject) => {
    signal.addEventListener('abort', () => reject(signal.reason as Error), { once: true });
    pending.then(resolve, reject);
  });
}

/** A query or a password in a URL may be a credential. */
const nameOf = (url: URL): string => (url.origin + url.pathname).slice(0, 300);
