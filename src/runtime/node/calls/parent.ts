import type { IncomingMessage } from 'node:http';
import { HEADER } from '../../../api/headers.js';
import { PARENT_SEPARATOR } from '../../../api/protocol/calls.js';

/** Describes a call for those that the function makes while it serves it. The router checks the trace's form. */
export function asParent({ headers }: IncomingMessage): string {
  const { [HEADER.callDepth]: depth = '0', traceparent = '' } = headers;
  return `${String(depth)}${PARENT_SEPARATOR}${/^[\da-f-]{55}$/.test(String(traceparent)) ? String(traceparent) : ''}`;
}
