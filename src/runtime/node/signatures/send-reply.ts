import { util } from '../builtins.js';
import { headersOfBody } from '../fetch-headers.js';
import { isApp } from '../loading/exports.js';
import { FunctionFault } from '../logs/describe-error.js';
import type { Invocation } from '../server/invocation.js';
import type { RuntimeResponse } from '../server/response.js';
import { sendStream, type Streamable } from './send-stream.js';

const BYTES = 'application/octet-stream';

// The tag is checked because touching the global `Response` or `Headers` loads Node's whole fetch implementation.
const hasTag = (value: unknown, tag: string) =>
  (value as Record<symbol, unknown> | null | undefined)?.[Symbol.toStringTag] === tag;

export const isWebResponse = (value: unknown): value is Response => hasTag(value, 'Response');

export function setHeaders(response: RuntimeResponse, headers: unknown): void {
  if (headers === undefined || headers === null) return;
  response.fromRuntime = false;
  if (hasTag(headers, 'Headers')) {
    for (const [name, value] of headers as Headers) {
      if (name === 'set-cookie') response.appendHeader(name, value);
      else response.setHeader(name, value);
    }
    return;
  }
  if (typeof headers !== 'object') throw new FunctionFault('The headers of a reply must be an object.');
  const entries = Symbol.iterator in headers ? (headers as Iterable<[string, unknown]>) : Object.entries(headers);
  for (const [name, value] of entries) {
    if (value !== undefined && value !== null) response.setHeader(name, value as string);
  }
}

function sendWhole(response: RuntimeResponse, content: string | Uint8Array, defaultType: string): void {
  const { statusCode, req } = response;
  // The commonest reply skips Node's table of headers.
  if (response.fromRuntime && statusCode === 200 && content.length > 0) {
    response.writeHead(200, ['content-type', defaultType, 'content-length', String(Buffer.byteLength(content))]);
    response.end(content);
    return;
  }
  if (content.length > 0 && !response.hasHeader('content-type')) response.setHeader('content-type', defaultType);
  // A length from the function may be wrong, which would break the connection. Only for HEAD does it know better.
  const known = statusCode === 204 || statusCode === 304 || (req.method === 'HEAD' && content.length === 0);
  if (!known && !response.hasHeader('transfer-encoding')) {
    response.setHeader('content-length', Buffer.byteLength(content));
  }
  response.end(content);
}

export function sendBody(call: Invocation, body: unknown): void {
  const { response } = call;
  if (typeof body === 'string') sendWhole(response, body, 'text/plain; charset=utf-8');
  else if (body === undefined) sendWhole(response, '', BYTES);
  else if (ArrayBuffer.isView(body)) {
    sendWhole(response, new Uint8Array(body.buffer, body.byteOffset, body.byteLength), BYTES);
  } else if (util.types.isAnyArrayBuffer(body)) sendWhole(response, new Uint8Array(body), BYTES);
  else if (typeof body === 'object' && body !== null && Symbol.asyncIterator in body) {
    sendStream(call, body as Streamable);
  } else if (hasTag(body, 'Blob') || hasTag(body, 'File')) sendWebResponse(call, new Response(body as Blob));
  else sendJson(response, body);
}

export function sendJson(response: RuntimeResponse, value: unknown): void {
  if (isApp(value)) throw new FunctionFault('An app cannot be the body of a reply. Export it, and set no signature.');
  const json = JSON.stringify(value) as string | undefined;
  if (json === undefined) throw new FunctionFault(`A value of type ${typeof value} cannot be the body of a reply.`);
  sendWhole(response, json, 'application/json; charset=utf-8');
}

export function sendWebResponse(call: Invocation, reply: Response): void {
  const { response } = call;
  response.statusCode = reply.status;
  // Any other type came from a `fetch`, which has undone the other server's framing and compression.
  const fetched = reply.type !== 'default';
  setHeaders(response, fetched ? headersOfBody(reply) : reply.headers);
  if (fetched)
    for (const name of ['connection', 'keep-alive']) if (response.hasHeader(name)) response.removeHeader(name);
  sendBody(call, reply.body ?? undefined);
}
