import { CALL_ENV, CALL_PARENT_HEADER } from '../../../api/protocol/calls.js';
import type { Invocation } from '../server/invocation.js';
import { asParent } from './parent.js';

export type CallFunction = (target: string, init?: RequestInit) => Promise<Response>;

/** Gives `context.call`, whose target is a function's name, and then any path and query. It needs no `this`. */
export function callFunctionFrom({ request }: Invocation): CallFunction {
  return async (target, init = {}) => {
    const { [CALL_ENV.url]: base, [CALL_ENV.token]: token } = process.env;
    const name = typeof target === 'string' ? /^[^/?#]+/.exec(target)?.[0] : undefined;
    if (name === undefined) throw new TypeError('call() takes the name of a function, as in "orders" or "orders/7".');
    if (base === undefined || token === undefined) {
      throw new Error(`This function has no "calls". List "${name}" there, so that it may call that function.`);
    }
    const url = new URL(`${base}/${target}`);
    // A ".." in a path that a caller has supplied would lead to another function.
    if (!`${url.pathname}/`.startsWith(`${new URL(`${base}/${name}`).pathname}/`)) {
      throw new TypeError(`The path leads out of the function "${name}".`);
    }
    const headers = new Headers(init.headers);
    headers.set('authorization', `Bearer ${token}`);
    headers.set(CALL_PARENT_HEADER, asParent(request));
    return fetch(url, { duplex: 'half', ...init, headers });
  };
}
