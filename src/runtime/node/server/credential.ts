import type { IncomingMessage } from 'node:http';
import type { Socket } from 'node:net';
import { PlatformError } from '../../../api/errors.js';
import { isSameSecret } from '../../../api/protocol/credential.js';
import { type Refusal, RUNTIME_HEADER } from '../../../api/protocol/runtime.js';
import { http } from '../builtins.js';
import { answerProblem, type RuntimeResponse } from './response.js';

const NAME = RUNTIME_HEADER.credential;

/** Node builds `headersDistinct` from this many entries of `rawHeaders`, and has no public name for the number. */
const COUNT = Object.getOwnPropertySymbols(new http.IncomingMessage(null as unknown as Socket)).find(
  ({ description }) => description === 'kHeadersCount',
);

/** Tells whether a request shows the credential, and takes it out so that the function never sees it. */
export function takeCredential(request: IncomingMessage, expected: string): boolean {
  const { headers, rawHeaders } = request;
  if (!isSameSecret(headers[NAME], expected)) return false;
  Reflect.deleteProperty(headers, NAME);
  for (let index = 0; index < rawHeaders.length; index += 2) {
    if (rawHeaders[index]?.length !== NAME.length || rawHeaders[index]?.toLowerCase() !== NAME) continue;
    rawHeaders.splice(index, 2);
    if (COUNT) (request as unknown as Record<typeof COUNT, number>)[COUNT] = rawHeaders.length;
    break;
  }
  return true;
}

export function refuseStranger(response: RuntimeResponse): void {
  const error = new PlatformError('unauthorized', 'This instance takes calls only through a router.');
  answerProblem(response, error, { [RUNTIME_HEADER.refused]: 'credential' satisfies Refusal });
}
