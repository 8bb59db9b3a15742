import type { Ticket } from '../../../api/protocol/ticket.js';
import type { Kind } from '../../../api/resources/kinds.js';

export interface InstancePrincipal {
  type: 'instance';
  ticket: Ticket;
}

/** A principal is who makes a request. An `admin` holds the token or, where there is none, is on this machine. */
export type Principal = { type: 'anonymous' } | { type: 'admin' } | InstancePrincipal;

export type Permission =
  | `${Kind}:${'read' | 'write'}`
  | 'function:read-code'
  | 'function:invoke'
  | 'installation:read'
  | 'platform:internal'
  | keyof typeof TICKET_PURPOSES;

/** A route is open to all, or needs one permission. */
export type Access = Permission | 'public';

/** Only an instance has these permissions, each by a ticket with this purpose. */
const TICKET_PURPOSES = { 'version:fetch': 'grant', 'build:fetch': 'build', 'build:upload': 'upload' } as const;

export const needsTicket = (access: Access): access is keyof typeof TICKET_PURPOSES => access in TICKET_PURPOSES;

export function isAllowed(principal: Principal, access: Access): boolean {
  if (access === 'public') return true;
  if (!needsTicket(access)) return principal.type === 'admin';
  return principal.type === 'instance' && principal.ticket.purpose === TICKET_PURPOSES[access];
}
