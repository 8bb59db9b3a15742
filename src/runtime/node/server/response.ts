import type { Socket } from 'node:net';
import { messageOf, PlatformError, PROBLEM_CONTENT_TYPE } from '../../../api/errors.js';
import { HEADER } from '../../../api/headers.js';
import { RUNTIME_HEADER } from '../../../api/protocol/runtime.js';
import { http } from '../builtins.js';

const RESERVED = new RegExp(`\r\n(?:${[HEADER.error, ...Object.values(RUNTIME_HEADER)].join('|')}):[^\r]*`, 'gi');

/** Takes the headers that only the platform may send out of a serialized response head. */
export function withoutReservedHeaders(head: string): string {
  return head.replace(RESERVED, '');
}

type StoreHeader = (this: RuntimeResponse, statusLine: string, headers: unknown) => void;
const { _storeHeader: storeHeader } = http.ServerResponse.prototype as unknown as { _storeHeader: StoreHeader };

const storeFilteredHeader: StoreHeader = function (statusLine, headers) {
  storeHeader.call(this, statusLine, headers);
  if (!this.fromRuntime) this._header = withoutReservedHeaders(this._header);
  const { socket } = this;
  if (!socket || !this._hasBody) return;
  this.promised = { socket, bytes: socket.bytesWritten + this._header.length + Number(this._contentLength) };
};

export class RuntimeResponse extends http.ServerResponse {
  declare _header: string;
  declare _hasBody: boolean;
  declare _contentLength: number | string | null;
  /** The socket must have written this much once the answer is whole. */
  promised: { socket: Socket; bytes: number } | undefined = undefined;
  /** While true, the function has had no way to set a header, so the head needs no filtering. */
  fromRuntime = false;
  // Every way of setting a header ends in this method. It is an own property because Express swaps the prototype.
  _storeHeader = storeFilteredHeader;
}

/** Node does not hold a body to its length, and the router would take the connection's next bytes for the rest. */
export function cutIfShort({ promised }: RuntimeResponse): void {
  if (promised && promised.socket.bytesWritten < promised.bytes) promised.socket.destroy();
}

/** Answers in the runtime's own name, whatever the function has done to the response so far. */
export function answer(
  response: RuntimeResponse,
  status: number,
  headers: Record<string, string>,
  body: string | Buffer = '',
): void {
  const { prototype } = http.ServerResponse;
  response.fromRuntime = true;
  for (const name of response.getHeaderNames()) response.removeHeader(name);
  response.statusMessage = '';
  prototype.writeHead.call(response, status, { ...headers, 'content-length': Buffer.byteLength(body) });
  prototype.end.call(response, body, 'utf8');
}

export function answerProblem(response: RuntimeResponse, cause: unknown, extraHeaders = {}): void {
  const error = cause instanceof PlatformError ? cause : new PlatformError('internal_error', messageOf(cause));
  const requestId = String(response.req.headers[HEADER.requestId] ?? '');
  const headers = {
    'content-type': PROBLEM_CONTENT_TYPE,
    [HEADER.error]: error.code,
    ...(requestId !== '' && { [HEADER.requestId]: requestId }),
    ...extraHeaders,
  };
  answer(response, error.status, headers, JSON.stringify(error.toProblem(requestId)));
}
