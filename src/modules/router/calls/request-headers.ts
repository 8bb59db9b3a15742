import { randomUUID } from 'node:crypto';
import type { IncomingMessage } from 'node:http';
import { HEADER } from '../../../api/headers.js';
import type { VersionRef } from '../../../api/protocol/pool.js';
import type { RequestTarget } from '../routes/request-target.js';
import type { Destination } from '../routes/route.js';
import { HOP_BY_HOP, namedByConnection } from './hop-by-hop.js';

/** The other end of a request's connection. */
export interface Peer {
  address: string;
  /** Whether what it says about the original caller is believed. */
  trusted: boolean;
  /** Takes from a trusted peer's `X-Forwarded-For` what the original caller may have made up. */
  vouchedPart?: (chain: string) => string;
}

export interface Caller {
  request: Pick<IncomingMessage, 'headers' | 'rawHeaders'>;
  target: RequestTarget;
  peer: Peer;
  requestId: string;
  /** Through `invoke`: the function's owner, whose credentials are the platform's and who may see causes. */
  owner: boolean;
}

/** The router answers `Expect` itself, and writes the others anew. */
const REPLACED = new Set([
  ...HOP_BY_HOP,
  ...['expect', 'host', 'x-forwarded-for', 'x-forwarded-host', 'x-forwarded-proto', 'x-forwarded-prefix'],
  HEADER.requestId,
]);
/** WSGI and CGI read `_` as `-`, so both spellings are the platform's. */
const RESERVED = /^x[-_](?:fission[-_]|request[-_]id$)/;
const FORWARDED = /^(?:x[-_]forwarded[-_]|forwarded$)/;

export function requestIdOf({ headers }: Caller['request'], peer: Peer): string {
  const given = peer.trusted ? headers[HEADER.requestId] : undefined;
  return typeof given === 'string' && /^[\x21-\x7e]{1,200}$/.test(given) ? given : randomUUID();
}

/** The headers that the function sees, as a flat list of names and values. */
export function requestHeaders(
  caller: Caller,
  destination: Destination,
  version: VersionRef,
  traceparent: string | undefined,
): string[] {
  const { request, target, peer, owner } = caller;
  const { rawHeaders } = request;
  const named = namedByConnection(request.headers.connection);
  const headers = target.host === '' ? [] : ['host', target.host];
  for (let index = 0; index < rawHeaders.length; index += 2) {
    const name = rawHeaders[index] ?? '';
    const lower = name.toLowerCase();
    if (REPLACED.has(lower) || named?.includes(lower)) continue;
    if (RESERVED.test(lower) && !(owner && lower === HEADER.timerName)) continue;
    if (FORWARDED.test(lower) && (!peer.trusted || lower.includes('_'))) continue;
    if (owner && (lower === 'authorization' || lower === 'cookie')) continue;
    if (traceparent !== undefined && lower === 'traceparent') continue;
    headers.push(name, rawHeaders[index + 1] ?? '');
  }

  const said = (peer.trusted ? request.headers : NOTHING) as Partial<Record<string, string>>;
  const given = said['x-forwarded-for'];
  const chain = given && (peer.vouchedPart?.(given) ?? given);
  const prefix = (said['x-forwarded-prefix']?.replace(/\/$/, '') ?? '') + destination.prefix;
  headers.push('x-forwarded-for', chain ? `${chain}, ${peer.address}` : peer.address);
  headers.push('x-forwarded-host', said['x-forwarded-host'] ?? target.host);
  headers.push('x-forwarded-proto', said['x-forwarded-proto'] ?? 'http');
  if (prefix !== '') headers.push('x-forwarded-prefix', prefix);
  headers.push(HEADER.requestId, caller.requestId, HEADER.fullUrl, target.url);
  headers.push(HEADER.functionName, version.name, HEADER.functionUid, version.uid);
  if (traceparent !== undefined) headers.push('traceparent', traceparent);
  for (const item of destination.headers) headers.push(item);
  return headers;
}

const NOTHING = {};
