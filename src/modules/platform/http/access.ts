import { createHash, timingSafeEqual } from 'node:crypto';
import type { IncomingMessage } from 'node:http';
import { PlatformError } from '../../../api/errors.js';
import { INTERNAL_PATH } from '../../../api/protocol/internal.js';
import { isLoopback } from './addresses.js';

const CHECK_A_TICKET = [INTERNAL_PATH.redeem, INTERNAL_PATH.buildOutput, INTERNAL_PATH.code, INTERNAL_PATH.pack];
/** Probes, metrics, the spec and static pages, and the paths that check a ticket instead. */
const OPEN_PATH = new RegExp(
  `^(/|/(healthz|readyz|metrics|openapi\\.json|favicon\\.ico)|/(docs|console)(/.*)?|${CHECK_A_TICKET.join('|')})$`,
);

const digest = (text: string): Buffer => createHash('sha256').update(text).digest();

/** Throws unless the request may use a control port. */
export function checkAccess(request: IncomingMessage, token: string | undefined): void {
  if (token === undefined) checkLocal(request);
  else if (!isOpen(request.url ?? '')) checkToken(request, token);
}

function isOpen(url: string): boolean {
  const [path = ''] = url.split('?', 1);
  return OPEN_PATH.test(path) && !path.includes('..') && !path.includes('%');
}

function checkToken({ headers }: IncomingMessage, token: string): void {
  const given = /^bearer +(\S+)$/i.exec(headers.authorization ?? '')?.[1];
  if (given !== undefined && timingSafeEqual(digest(given), digest(token))) return;
  const detail = given === undefined ? 'Send the token as "Authorization: Bearer TOKEN".' : 'The token is wrong.';
  throw new PlatformError('unauthorized', detail, { headers: { 'www-authenticate': 'Bearer' } });
}

/** Without a token, a web page must not reach the API: not across origins, and not by rebinding its own name. */
function checkLocal({ headers: { host = '', origin } }: IncomingMessage): void {
  if (!isLoopback(host.replace(/:\d+$/, ''))) {
    throw new PlatformError('forbidden', `Without --token, only a loopback Host is served, not "${host}".`);
  }
  if (origin !== undefined && origin !== `http://${host}`) {
    throw new PlatformError('forbidden', `Without --token, requests from the origin "${origin}" are refused.`);
  }
}
