import { type AnyFunction, isApp, member } from '../loading/exports.js';
import { FunctionFault } from '../logs/describe-error.js';
import { log } from '../logs/frames.js';
import type { Invocation } from '../server/invocation.js';
import type { LoadedFunction } from '../server/language.js';
import { Context } from './fission-context.js';
import { isLambdaResult, likelySignature } from './guess.js';
import { invoke, withBody } from './invoke.js';
import { isWebResponse, sendBody, sendJson, sendWebResponse, setHeaders } from './send-reply.js';

interface Reply {
  status: number;
  headers?: unknown;
  body?: unknown;
}

const isStatus = (value: unknown): value is number =>
  typeof value === 'number' && Number.isInteger(value) && value >= 200 && value <= 599;

function isReply(value: unknown): value is Reply {
  if (!isStatus(member(value, 'status'))) return false;
  for (const key in value as object) if (key !== 'status' && key !== 'headers' && key !== 'body') return false;
  return true;
}

function sendResult(call: Invocation, value: unknown): void {
  const { response } = call;
  if (value === response) return;
  call.settle();
  if (response.headersSent) return;
  if (typeof value === 'string') sendBody(call, value);
  else if (isWebResponse(value)) sendWebResponse(call, value);
  else if (isReply(value)) {
    response.statusCode = value.status;
    setHeaders(response, value.headers);
    sendBody(call, value.body ?? undefined);
  } else if (value === null) sendJson(response, null);
  else if (value !== undefined) sendBody(call, value);
  // A stream that was piped into the response has not written yet.
  else if (response.listenerCount('unpipe') === 0) {
    if (response.statusCode === 200) response.statusCode = 204;
    sendBody(call, undefined);
  }
}

/** A function with a callback often returns a timer or a request by accident, and these are no replies. */
function isMeantAsReply(value: unknown): boolean {
  if (typeof value !== 'object' || value === null) return typeof value === 'string';
  const isData = Array.isArray(value) || Object.getPrototypeOf(value) === Object.prototype;
  return isData || Buffer.isBuffer(value) || isWebResponse(value);
}

const LAMBDA_RESULT =
  'The function returned a statusCode, as a Lambda handler does. Set its signature to "lambda" (--signature lambda), ' +
  'or to "fission" to have the object sent as JSON.';

export interface Assumed {
  exportedAsHandler: boolean;
  /** The function has turned out to be a factory, whose app is to answer this call. */
  onApp(app: unknown, call: Invocation, rawBody: Buffer): void;
}

/** `assumed` is given when the signature was not set. */
export function serveFission(handler: AnyFunction, assumed?: Assumed): LoadedFunction {
  const takesCallback = handler.length > 1;
  const likely = likelySignature(handler);
  const hint =
    likely && `The function looks written for the "${likely}" signature: if so, set its signature to "${likely}".`;

  const start = (call: Invocation, rawBody: Buffer) => {
    const context = new Context(call, rawBody);
    const send = (value: unknown) => {
      const isOdd =
        assumed && value !== call.response && !call.answered && isLambdaResult(value, assumed.exportedAsHandler);
      if (isOdd) throw new FunctionFault(LAMBDA_RESULT);
      if (assumed && typeof value !== 'string' && isApp(value)) assumed.onApp(value, call, rawBody);
      else sendResult(call, value);
    };
    if (!takesCallback) {
      invoke(call, () => handler(context), send, hint);
      return;
    }
    const callback = (status: unknown, body?: unknown, headers?: unknown) => {
      const reply = () => {
        if (isStatus(status)) return { status, body, headers };
        if (status instanceof Error) throw status;
        throw new FunctionFault(`The callback takes (status, body, headers), but the status was ${String(status)}.`);
      };
      invoke(call, reply, send, hint);
    };
    const sendIfMeant = (value: unknown) => {
      if (isMeantAsReply(value) || isApp(value)) send(value);
    };
    invoke(call, () => handler(context, callback), sendIfMeant, hint);
  };

  // A misjudged function may hang or answer nonsense without ever throwing.
  if (hint && takesCallback) log('platform', hint);
  return { handle: (call) => withBody(call, start) };
}
