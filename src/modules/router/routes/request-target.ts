import { PlatformError } from '../../../api/errors.js';

export interface RequestTarget {
  /** The host is as the caller wrote it, port included. */
  host: string;
  /** The path and query are as the caller wrote them. */
  url: string;
  /** The path's segments are decoded, and a trailing slash adds none. */
  segments: string[];
}

const ABSOLUTE_FORM = /^https?:\/\/(?:[^/?#@]*@)?([^/?#]*)\/?(.*)$/i;
const ENCODED = /[%\x80-\xff]/;
const ENCODED_RUNS = /(?:%[\da-fA-F]{2}|[\x80-\xff])+/g;

export function parseTarget(url: string, host = ''): RequestTarget {
  if (!url.startsWith('/')) {
    const [, authority, rest = ''] = ABSOLUTE_FORM.exec(url) ?? [];
    if (authority === undefined) throw new PlatformError('invalid_argument', 'The path must start with "/".');
    return parseTarget(`/${rest}`, authority);
  }
  const end = queryStart(url);
  const segments: string[] = [];
  for (let start = 1; start < end;) {
    const slash = url.indexOf('/', start);
    const stop = slash < 0 || slash > end ? end : slash;
    const segment = decodeSegment(url.slice(start, stop));
    // A function that resolves these would serve a path that its trigger does not expose.
    if (segment === '.' || segment === '..') {
      throw new PlatformError('invalid_argument', 'The path must not hold a "." or ".." segment.');
    }
    segments.push(segment);
    start = stop + 1;
  }
  return { host, url, segments };
}

/** Returns where a URL's query starts, or its length if it has none. */
export function queryStart(url: string): number {
  const mark = url.indexOf('?');
  return mark < 0 ? url.length : mark;
}

/** Splits a URL after `count` segments. The second part is a URL of its own. */
export function splitAfter(url: string, count: number): [prefix: string, rest: string] {
  const end = queryStart(url);
  let at = 0;
  for (let index = 0; index < count; index++) {
    at = url.indexOf('/', at + 1);
    if (at < 0 || at > end) return [url.slice(0, end), `/${url.slice(end)}`];
  }
  return [url.slice(0, at), url.slice(at)];
}

/** Returns a host as triggers name it: in lower case, without a port or a final dot. */
export function hostName(host: string): string {
  return host.toLowerCase().replace(/\.?(?::\d*)?$/, '');
}

/**
 * Leaves a stray `%` as it is. Node reads the request line as Latin-1, so raw UTF-8 is put together again. Node's own
 * decoders throw inside at each bad escape, and a path may hold thousands.
 */
export function decodeSegment(raw: string): string {
  return ENCODED.test(raw) ? raw.replace(ENCODED_RUNS, decodeRun) : raw;
}

function decodeRun(run: string): string {
  const bytes = Buffer.allocUnsafe(run.length);
  let length = 0;
  for (let at = 0; at < run.length; at += run[at] === '%' ? 3 : 1)
    bytes[length++] = run[at] === '%' ? parseInt(run.slice(at + 1, at + 3), 16) : run.charCodeAt(at);
  return bytes.toString('utf8', 0, length);
}
