// A factory that shows no sign of being one is taken for a plain function, until a call of it returns an app.
import type { IncomingMessage } from 'node:http';
import { kindOfFunction } from '../../../api/runtimes/node-source.js';
import { http } from '../builtins.js';
import { FunctionFault } from '../logs/describe-error.js';
import type { Invocation } from '../server/invocation.js';
import type { LoadedFunction } from '../server/language.js';
import { serveFetch } from '../signatures/fetch.js';
import { serveHttp } from '../signatures/http.js';
import { type AnyFunction, recognize } from './exports.js';
import { startApp } from './find-app.js';

/** The first calls may come at once, and must all get the same app. */
let adopted: Promise<void> | undefined;

/** The request's body has been read for the plain function. */
function unread(request: IncomingMessage, body: Buffer): IncomingMessage {
  const { method, url, headers, rawHeaders, httpVersion, httpVersionMajor, httpVersionMinor } = request;
  const copy = new http.IncomingMessage(request.socket);
  Object.assign(copy, { method, url, headers, rawHeaders, httpVersion, httpVersionMajor, httpVersionMinor });
  copy.complete = true;
  copy.push(body);
  copy.push(null);
  return copy;
}

async function switchTo(loaded: LoadedFunction, factory: AnyFunction, app: unknown): Promise<void> {
  // A factory with parameters has taken the call's context for its options.
  const served = await startApp(kindOfFunction(String(factory)) === 'other' ? await factory() : app);
  if (!served) throw new FunctionFault('The function returned an app, but not when it was called with no arguments.');
  const { handler, close } = served;
  loaded.handle = (recognize(handler) === 'fetch' ? serveFetch(handler) : serveHttp(handler, {})).handle;
  if (close) loaded.onShutdown ??= close;
}

/** Has the app answer this call and all later ones. */
export async function adoptApp(
  loaded: LoadedFunction,
  factory: AnyFunction,
  app: unknown,
  call: Invocation,
  body: Buffer,
): Promise<void> {
  try {
    await (adopted ??= switchTo(loaded, factory, app));
    const request = unread(call.request, body);
    Object.assign(call, { request });
    Object.assign(call.response, { req: request, fromRuntime: false });
    loaded.handle(call);
  } catch (error) {
    adopted = undefined;
    call.fail(error);
  }
}
