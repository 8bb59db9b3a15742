import { createHash } from 'node:crypto';
import { HEADER } from '../../../api/headers.js';

const MAX_PLAIN_KEY = 64;

/** Says who a guard has found the caller to be. It is made once for a key or a token, not for each call. */
export interface Identity {
  /** The caller showed an API key, not a token. */
  readonly isKey: boolean;
  /** Rate limits count under this. A key's name and a token's `sub` never share it. */
  readonly limitKey: string;
  /** The function gets these names and values. */
  readonly headers: readonly string[];
}

/** Records what a call has passed, since a queued call passes the stages again when its function changes. */
export interface Clearance {
  apiKey: string | undefined;
  token: string | undefined;
  identity: Identity | undefined;
  /** This names the `auth` settings, with their namespace, that gave the identity. */
  auth: string | undefined;
  /** This is the rate limit that has counted the call. */
  limit: object | undefined;
}

export function clearanceOf(inbound: { clearance?: Clearance }): Clearance {
  inbound.clearance ??= { apiKey: undefined, token: undefined, identity: undefined, auth: undefined, limit: undefined };
  return inbound.clearance;
}

/** `claims` is a JWT's payload. Without it, the subject is the name of an API key. */
export function identityOf(subject: string, claims?: string): Identity {
  const value = subject.replace(/[^\x21-\x24\x26-\x7e]+/g, (run) =>
    Buffer.from(run).toString('hex').toUpperCase().replace(/../g, '%$&'),
  );
  const short = value.length > MAX_PLAIN_KEY ? `%${createHash('sha256').update(value).digest('base64')}` : value;
  if (claims === undefined) return { isKey: true, limitKey: `key ${short}`, headers: [HEADER.subject, value] };
  return { isKey: false, limitKey: `sub ${short}`, headers: [HEADER.subject, value, HEADER.claims, claims] };
}
