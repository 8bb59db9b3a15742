import type { IncomingMessage } from 'node:http';
import { PlatformError } from '../../../api/errors.js';
import { HEADER } from '../../../api/headers.js';
import { CALL_PARENT_HEADER, PARENT_SEPARATOR } from '../../../api/protocol/calls.js';

const BEARER = /^bearer +(\S+)$/i;
const DEPTH = /^\d{0,9}$/;
const TRACEPARENT = /^[\da-f]{2}-[\da-f]{32}-[\da-f]{16}-[\da-f]{2}$/;

/** A request on the call port says this about itself. */
export interface CallClaims {
  token: string;
  /** The depth is unknown if the caller has not said which call it is serving. */
  depth: number | undefined;
}

/** Reads a request's claims, and gives it its parent's trace unless it has one of its own. */
export function takeClaims({ headers, rawHeaders }: IncomingMessage): CallClaims {
  const [token = '', ...afterToken] = BEARER.exec(headers.authorization ?? '')?.[1]?.split(PARENT_SEPARATOR) ?? [];
  const [ofRuntime, traceparent = ''] = headers[CALL_PARENT_HEADER]?.toString().split(PARENT_SEPARATOR) ?? afterToken;
  if (headers['traceparent'] === undefined && TRACEPARENT.test(traceparent)) {
    headers['traceparent'] = traceparent;
    rawHeaders.push('traceparent', traceparent);
  }
  const ofFunction = headers[HEADER.callDepth]?.toString();
  if (ofRuntime === undefined && ofFunction === undefined) return { token, depth: undefined };
  return { token, depth: 1 + Math.max(parseDepth(ofRuntime), parseDepth(ofFunction)) };
}

/** A call from outside has no such header, so code that copies it sends an empty one. */
function parseDepth(text = ''): number {
  if (DEPTH.test(text)) return Number(text);
  throw PlatformError.invalid({ field: 'X-Fission-Call-Depth', message: 'must be a whole number, or empty' });
}
