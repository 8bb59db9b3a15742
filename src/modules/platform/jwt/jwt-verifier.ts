import type * as Jose from 'jose';
import { LRUCache } from 'lru-cache';
import { PlatformError } from '../../../api/errors.js';
import { IssuerKeys, type IssuerOptions, type KeySet } from './issuer-keys.js';

/** With a symmetric algorithm, anyone who can read the published key could sign. */
const ALGORITHMS = ['RS', 'PS', 'ES'].flatMap((family) => [256, 384, 512].map((bits) => `${family}${bits}`));
const EDWARDS = ['EdDSA', 'Ed25519'];
/** An issuer's clock may be this far ahead when it writes `nbf`. An expiry gets no such grace. */
const CLOCK_SKEW_SECONDS = 30;
/** A token that names no key is tried with at most this many. */
const MAX_CANDIDATES = 4;
const CACHE_BYTES = 8 * 1024 * 1024;

export type Claims = Jose.JWTPayload & { sub: string; exp: number };

export interface VerifiedToken {
  readonly claims: Claims;
  /** These are the claims as the token holds them, in base64url. */
  readonly payload: string;
  /** This is the id of the key set that verified it. */
  readonly keySet: number;
}

/** A cache bounds itself, and may drop any token at any time. */
export interface TokenCache {
  get(token: string): VerifiedToken | undefined;
  set(token: string, verified: VerifiedToken): unknown;
}

/** Estimates the memory that a cached token takes, with its parsed claims. */
export const cachedBytes = (token: string): number => 256 + 3 * token.length;

/** Verifies one issuer's tokens. */
export class JwtVerifier {
  private readonly keys: IssuerKeys;

  constructor(
    private readonly options: IssuerOptions,
    private readonly seen: TokenCache = new LRUCache<string, VerifiedToken>({
      maxSize: CACHE_BYTES,
      sizeCalculation: (_verified, token) => cachedBytes(token),
    }),
  ) {
    this.keys = new IssuerKeys(options);
  }

  /** Returns a token that was verified before and is still good, without waiting. For any other, call `verify`. */
  known(token: string, audience: string): VerifiedToken | undefined {
    const verified = this.seen.get(token);
    if (!verified || verified.keySet !== this.keys.current()?.id || hasExpired(verified.claims)) return undefined;
    return isFor(verified.claims, audience) ? verified : undefined;
  }

  /** Rejects with `unauthorized` for a bad token, and with `unavailable` if the keys that it needs cannot be fetched. */
  async verify(token: string, audience: string): Promise<VerifiedToken> {
    const known = this.known(token, audience);
    if (known) return known;
    const jose = await import('jose');
    // A token that no key could make good must not make anyone fetch keys.
    const claims = this.checkClaims(jose, token, audience);
    const keys = await this.checkSignature(jose, token);
    // A slice would keep the whole header in memory, however a caller has padded it.
    const payload = Buffer.from(token.split('.')[1] ?? '').toString();
    const verified = { claims, payload, keySet: keys.id };
    this.seen.set(token, verified);
    return verified;
  }

  private checkClaims(jose: typeof Jose, token: string, audience: string): Claims {
    const [{ alg = '' }, claims] = decode(jose, token);
    if (!ALGORITHMS.includes(alg) && !EDWARDS.includes(alg)) throw refusal('is not signed with an asymmetric key');
    if (claims.iss !== this.options.issuer) throw refusal('is from another issuer');
    if (!isFor(claims, audience)) throw refusal('is for another audience');
    const { sub, exp } = claims;
    if (typeof sub !== 'string' || sub === '') throw refusal('has no "sub" claim');
    if (typeof exp !== 'number') throw refusal('has no "exp" claim');
    if (hasExpired({ exp })) throw refusal('has expired');
    return { ...claims, sub, exp };
  }

  private async checkSignature(jose: typeof Jose, token: string): Promise<KeySet> {
    const held = this.keys.current();
    let keys = held ?? (await this.keys.latest());
    let outcome = await verifyWith(jose, token, keys.find);
    if (held && outcome !== 'good') {
      // A new key normally has a new id, but some issuers use none, or the same one again.
      if (outcome === 'unknown key') keys = await this.keys.latest();
      else if (!this.keys.pausing) keys = await this.keys.latest().catch(() => held);
      if (keys !== held) outcome = await verifyWith(jose, token, keys.find);
    }
    if (outcome !== 'good') throw refusal("is not signed with one of its issuer's keys");
    return keys;
  }
}

type Outcome = 'good' | 'unknown key' | 'bad signature';

async function verifyWith(jose: typeof Jose, token: string, find: Jose.JWTVerifyGetKey): Promise<Outcome> {
  try {
    await jose.jwtVerify(token, find, { clockTolerance: CLOCK_SKEW_SECONDS });
    return 'good';
  } catch (error) {
    if (error instanceof jose.errors.JWKSNoMatchingKey) return 'unknown key';
    if (error instanceof jose.errors.JWTClaimValidationFailed) throw refusal(`fails on its "${error.claim}" claim`);
    if (!(error instanceof jose.errors.JWKSMultipleMatchingKeys)) return 'bad signature';
    let tried = 0;
    for await (const key of error) {
      if ((await verifyWith(jose, token, () => key)) === 'good') return 'good';
      if (++tried === MAX_CANDIDATES) break;
    }
    return 'bad signature';
  }
}

function decode(jose: typeof Jose, token: string): [Jose.ProtectedHeaderParameters, Jose.JWTPayload] {
  try {
    if (/^[\w-]+\.[\w-]+\.[\w-]*$/.test(token)) return [jose.decodeProtectedHeader(token), jose.decodeJwt(token)];
  } catch {
    // The refusal below says all that a caller needs.
  }
  throw refusal('is not a JWT');
}

const hasExpired = ({ exp }: { exp: number }): boolean => exp * 1000 <= Date.now();

const isFor = ({ aud }: Jose.JWTPayload, audience: string): boolean =>
  Array.isArray(aud) ? aud.includes(audience) : aud === audience;

const refusal = (reason: string): PlatformError => new PlatformError('unauthorized', `The token ${reason}.`);
