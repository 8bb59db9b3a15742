import { signTicket } from '../../src/api/protocol/ticket.js';
import { ticketKey } from '../../src/modules/platform/auth/role-keys.js';
import type { VersionRef } from './packs.js';
import { type Platform, send } from './platform.js';

/** The requests that a fetcher makes with a grant, here with any bearer token. */
export function grantRequests({ target }: Platform, bearer: string) {
  const authorization = `Bearer ${bearer}`;
  return {
    get: (what: 'code' | 'pack') => send(`${target.controllerUrl}/internal/${what}`, { headers: { authorization } }),
    putPack: (report: Record<string, string>, body?: Buffer) =>
      send(`${target.controllerUrl}/internal/pack?${new URLSearchParams(report)}`, {
        ...{ method: 'PUT', body },
        headers: { authorization, 'content-type': 'application/octet-stream' },
      }),
  };
}

/** Does what a pool manager and a fetcher do to get a version's grant. */
export async function takeGrant(platform: Platform, { name, uid }: VersionRef) {
  const { controllerUrl, token } = platform.target;
  const key = ticketKey({ token, roleToken: undefined });
  const ticket = signTicket({ name, uid, purpose: 'run', instance: 'one', expires: Date.now() + 60_000 }, key);
  const reply = await send(`${controllerUrl}/internal/redeem`, { json: { ticket, instance: 'one', takesGrant: true } });
  const manifest = JSON.parse(reply.text);
  return { manifest, ...grantRequests(platform, manifest.grant) };
}
