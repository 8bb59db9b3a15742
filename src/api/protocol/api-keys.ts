// Routers check API keys without ever holding one: the controller gives them digests.
import { hash } from 'node:crypto';

export const MAX_KEY_QUERIES = 50;

/** The route shows that the secret holds API keys. No other secret's digests are given out. */
export interface KeyQuery {
  namespace: string;
  secret: string;
  route: string;
}

export interface KeyDigests {
  salt: string;
  /** Each pair is a key's digest and its name. */
  digests: [digest: string, name: string][];
}

/** `unnamed` means that the route no longer names the secret, and `unreadable` says why the secret has no digests. */
export type KeyAnswer = KeyDigests | { unnamed: true } | { unreadable: string };

/** The key is given as Node reads it from a header, with one character for each byte. */
export const digestOfKey = (salt: string, key: string): string => hash('sha256', salt + key, 'base64');
