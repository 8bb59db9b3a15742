import { createHmac } from 'node:crypto';
import type { Config } from '../config/config.js';

/** A role's own token is in this header while `Authorization` holds the previous one. */
export const ROLE_TOKEN_HEADER = 'x-fission-role-token';

const derive = (secret: string, purpose: string): string =>
  createHmac('sha256', secret).update(`fission-ts ${purpose}`).digest('base64url');

/** The roles show each other this. An installation without a token has none. */
export function roleTokenOf({ roleToken, token }: Pick<Config, 'roleToken' | 'token'>): string | undefined {
  return roleToken ?? (token === undefined ? undefined : derive(token, 'roles'));
}

/** Each thing that the roles sign has its own key, so that nothing signed can pass for something else. */
export const signingKey = (config: Pick<Config, 'roleToken' | 'token'>, purpose: string): string =>
  derive(roleTokenOf(config) ?? '', purpose);

/** The pool manager signs tickets with this. */
export const ticketKey = (config: Pick<Config, 'roleToken' | 'token'>): string => signingKey(config, 'tickets');

/** While roles are being replaced, a ticket may be signed with the previous token: as it is, by an earlier release. */
export function acceptedTicketKeys(config: Pick<Config, 'roleToken' | 'token' | 'previousRoleToken'>): string[] {
  const previous = config.previousRoleToken;
  if (previous === undefined) return [ticketKey(config)];
  return [ticketKey(config), previous, ticketKey({ roleToken: previous, token: undefined })];
}

/** A role sends these to another. One that has yet to be replaced knows only the previous token, as a bearer. */
export function roleHeaders(config: Pick<Config, 'roleToken' | 'token' | 'previousRoleToken'>): Record<string, string> {
  const own = roleTokenOf(config);
  if (own === undefined) return {};
  const previous = config.previousRoleToken;
  if (previous === undefined) return { authorization: `Bearer ${own}` };
  return { authorization: `Bearer ${previous}`, [ROLE_TOKEN_HEADER]: own };
}
