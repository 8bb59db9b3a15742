import type { Signature } from '../../../api/resources/defaults.js';
import { http } from '../builtins.js';
import { FunctionFault } from '../logs/describe-error.js';

export type AnyFunction = (...args: unknown[]) => unknown;

export function member(value: unknown, name: string): unknown {
  return (value as Record<string, unknown> | null | undefined)?.[name];
}

export function isFunction(value: unknown): value is AnyFunction {
  return typeof value === 'function';
}

/** Returns the signature that a value has by its shape. That of a plain function cannot be told. */
export function recognize(value: unknown): Signature | undefined {
  if (value instanceof http.Server) return 'http';
  if (isFunction(value) && isFunction(member(value, 'handle')) && isFunction(member(value, 'use'))) return 'http';
  return isFunction(member(value, 'fetch')) ? 'fetch' : undefined;
}

/** Returns the framework of an app that is neither a listener nor a server itself. */
export function frameworkOf(value: unknown): 'fastify' | 'koa' | 'nest' | undefined {
  if (!isFunction(member(value, 'listen'))) return undefined;
  if (isFunction(member(value, 'routing')) && isFunction(member(value, 'ready'))) return 'fastify';
  if (isFunction(member(value, 'callback')) && isFunction(member(value, 'use'))) return 'koa';
  return isFunction(member(value, 'getHttpServer')) ? 'nest' : undefined;
}

/** A record of a database library may have a `fetch` method too, but only through its class. */
export function isApp(value: unknown): boolean {
  if (isFunction(member(value, 'fetch'))) return Object.hasOwn(value as object, 'fetch');
  return isFunction(member(value, 'listen')) && (recognize(value) ?? frameworkOf(value)) !== undefined;
}

/** Such an export is served once it has been awaited or started. */
export const isUnreadyApp = (value: unknown): boolean => value instanceof Promise || frameworkOf(value) !== undefined;

const isHandler = (value: unknown) => isFunction(value) || recognize(value) !== undefined;

export function exportNames(exports: unknown): string[] {
  return Object.keys(exports ?? {}).filter((name) => name !== 'onShutdown' && isHandler(member(exports, name)));
}

/** A module may hold its named functions in its default export too. */
export function namedExport(exports: unknown, name: string): unknown {
  const holder = [exports, member(exports, 'default')].find((candidate) => Object.hasOwn(candidate ?? {}, name));
  return member(holder, name);
}

/** Returns the export that the entrypoint names, or else the default one, `handler`, or the only callable one. */
export function pickExport(exports: unknown, name: string | undefined, file: string): unknown {
  const names = exportNames(exports);
  if (name === undefined) {
    const only = names.length === 1 ? names.map((key) => member(exports, key)) : [];
    const whole = [member(exports, 'default'), exports];
    return [...whole, namedExport(exports, 'handler')].find(isHandler) ?? whole.find(isUnreadyApp) ?? only[0];
  }
  const named = namedExport(exports, name) ?? (name === 'default' ? exports : undefined);
  if (isHandler(named) || isUnreadyApp(named)) return named;
  throw new FunctionFault(`${file} exports no function "${name}". It exports: ${names.join(', ') || 'no named one'}.`);
}
