import type { IncomingMessage } from 'node:http';
import { CALL_ENV, PARENT_SEPARATOR } from '../../api/protocol/calls.js';
import { querystring } from '../node/builtins.js';
import { asParent } from '../node/calls/parent.js';
import { callerAddress, splitTarget } from '../node/signatures/request-parts.js';

/** With an underscore, a caller's header could pass for one of those that the platform vouches for. */
const IMITATION = /^(?=.*_)(?!x-fission-params-)x[-_](fission|forwarded|request)[-_]/;

/** Returns the request as CGI variables. The function's own variables win, so that no header can replace a setting. */
export function requestVariables(request: IncomingMessage, own: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  const { headers } = request;
  const fromHeaders: NodeJS.ProcessEnv = {};
  for (const [name, value = ''] of Object.entries(headers)) {
    // As HTTP_PROXY, a `Proxy` header would send the script's own requests wherever the caller likes.
    if (name === 'proxy' || IMITATION.test(name)) continue;
    const text = Buffer.from([value].flat().join(', '), 'latin1').toString();
    fromHeaders[`HTTP_${name.toUpperCase().replace(/\W/g, '_')}`] = text;
  }
  const [path, query] = splitTarget(request);
  const token = own[CALL_ENV.token];
  return {
    ...fromHeaders,
    ...own,
    // Each call has a process of its own, so its token can tell the router which call it is.
    ...(token !== undefined && { [CALL_ENV.token]: token + PARENT_SEPARATOR + asParent(request) }),
    REQUEST_METHOD: request.method,
    REQUEST_URI: request.url,
    PATH_INFO: querystring.unescape(path).replaceAll('\0', '%00'),
    QUERY_STRING: query,
    CONTENT_TYPE: headers['content-type'],
    CONTENT_LENGTH: headers['content-length'],
    REMOTE_ADDR: callerAddress(request),
  };
}
