const PAYLOAD_METHODS: ReadonlySet<string> = new Set(['POST', 'PUT', 'PATCH', 'QUERY', 'PROPFIND', 'PROPPATCH']);
const PATH = /^\/[\x21-\xff]*$/;
const NAME = /^[\w!#$%&'*+.^`|~-]+$/;
const NOT_IN_VALUE = /[^\t\x20-\x7e\x80-\xff]/;
const LENGTH = 'content-length';

export interface Outgoing {
  method: string;
  url: string;
  /** These headers are written out already, and come first. */
  lines: string;
  /** This flat list of names and values has no hop-by-hop headers. `host` comes first, if there is one. */
  headers: readonly string[];
  /** A chunked body has no length. This field alone frames the request, whatever the headers say. */
  length: number | undefined;
}

/**
 * Tells whether a request must be the last on its connection. Some servers answer a HEAD with a body. Some leave the
 * body of a GET unread, and would then take it for a request that has passed none of the router's checks.
 */
export function isLastRequest(method: string, length: number | undefined): boolean {
  return method === 'HEAD' || (length !== 0 && !PAYLOAD_METHODS.has(method));
}

/** Returns the head of a request to `origin`, in Latin-1, or undefined if some part cannot be written as HTTP. */
export function requestHead({ method, url, lines, headers, length }: Outgoing, origin: string): string | undefined {
  if (!PATH.test(url)) return undefined;
  let head = `${method} ${url} HTTP/1.1\r\n${lines}`;
  if (headers[0] !== 'host') head += `host: ${new URL(origin).host}\r\n`;
  else if (headers[1]?.startsWith('[') && !headers[1].includes(']')) return undefined;
  for (let index = 0; index < headers.length; index += 2) {
    const name = headers[index] ?? '';
    const value = headers[index + 1] ?? '';
    if (!NAME.test(name) || NOT_IN_VALUE.test(value)) return undefined;
    if (name.length !== LENGTH.length || name.toLowerCase() !== LENGTH) head += `${name}: ${value}\r\n`;
  }
  head += isLastRequest(method, length) ? 'connection: close\r\n' : 'connection: keep-alive\r\n';
  if (length === undefined) return `${head}transfer-encoding: chunked\r\n\r\n`;
  return length > 0 || PAYLOAD_METHODS.has(method) ? `${head}${LENGTH}: ${length}\r\n\r\n` : `${head}\r\n`;
}
