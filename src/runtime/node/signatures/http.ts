import type { IncomingMessage, Server } from 'node:http';
import type { Duplex } from 'node:stream';
import { HEADER } from '../../../api/headers.js';
import { http } from '../builtins.js';
import { type AnyFunction, isFunction } from '../loading/exports.js';
import type { ListenTakeover } from '../loading/listen-takeover.js';
import { FunctionFault } from '../logs/describe-error.js';
import type { Invocation } from '../server/invocation.js';
import type { LoadedFunction } from '../server/language.js';
import { withoutReservedHeaders } from '../server/response.js';
import { invoke } from './invoke.js';
import { splitTarget } from './request-parts.js';

const ignore = () => undefined;

/** Behind a prefix, the app is told what Express and Connect tell an app that is mounted in another. */
function mountOf(request: IncomingMessage): { baseUrl: string; originalUrl: string } | undefined {
  const { 'x-forwarded-prefix': baseUrl, [HEADER.fullUrl]: fullUrl = '' } = request.headers as Record<string, string>;
  if (baseUrl === undefined) return undefined;
  const { url = '/' } = request;
  // For the prefix itself the app gets "/", which the caller did not write.
  const isBare = splitTarget(request)[0] === '/' && !/^[^?]*\/(\?|$)/.test(fullUrl);
  return { baseUrl, originalUrl: baseUrl + url.slice(isBare ? 1 : 0) };
}

/** On an upgrade the function writes the response head itself, as the first thing on the socket. */
function filterHandshake(socket: Duplex): void {
  const methods = socket as unknown as Record<'write' | 'end', AnyFunction>;
  for (const name of ['write', 'end'] as const) {
    methods[name] = (data, ...rest) => {
      Reflect.deleteProperty(socket, 'write');
      Reflect.deleteProperty(socket, 'end');
      if (!Buffer.isBuffer(data) && typeof data !== 'string') return methods[name](data, ...rest);
      const text = typeof data === 'string' ? data : data.toString('latin1');
      const filtered = text.replace(/^[^]*?(?=\r\n\r\n|$)/, withoutReservedHeaders);
      return methods[name](typeof data === 'string' ? filtered : Buffer.from(filtered, 'latin1'), ...rest);
    };
  }
}

function upgradeOn(server: Server, request: IncomingMessage, socket: Duplex, head: Buffer): void {
  filterHandshake(socket);
  try {
    server.emit('upgrade', request, socket, head);
  } catch (error) {
    socket.destroy();
    throw error;
  }
}

export function serveHttp(handler: unknown, takeover: Partial<Pick<ListenTakeover, 'server'>>): LoadedFunction {
  // The server is looked up each time, since an app that was exported may call `listen` later.
  const findServer = () => (handler instanceof http.Server ? (handler as Server) : takeover.server);
  if (!findServer() && !isFunction(handler)) {
    throw new FunctionFault('The signature "http" needs a (req, res) function, an Express app or an http.Server.');
  }
  return {
    handle(call: Invocation) {
      const server = findServer();
      Object.assign(call.request, { waitUntil: call.waitUntil }, mountOf(call.request));
      // `emit` would drop the promise of an async listener.
      for (const own of (server?.listeners('request') ?? [handler]) as AnyFunction[]) {
        invoke(call, () => own.call(server, call.request, call.response), ignore);
      }
    },
    get upgrade() {
      const server = findServer();
      return server?.listenerCount('upgrade') ? upgradeOn.bind(undefined, server) : undefined;
    },
  };
}
