import { hasCode, type PlatformError } from '../../../../api/errors.js';
import { digestOfKey } from '../../../../api/protocol/api-keys.js';
import type { RouteAuth } from '../../../../api/resources/http-trigger.js';
import type { JwtVerifier, VerifiedToken } from '../../../platform/jwt/jwt-verifier.js';
import type { InboundRequest } from '../../calls/inbound-request.js';
import type { Destination, Stage } from '../../calls/stage.js';
import type { Route } from '../../routes/route.js';
import { type Clearance, clearanceOf, type Identity, identityOf } from '../clearance.js';
import { callerNetwork } from '../ip-address.js';
import { Refusals } from '../refusals.js';
import type { KeyRing } from './api-key-store.js';
import { readCredentials } from './credentials.js';
import type { GuessLimit } from './guesses.js';

export interface Verifiers {
  ring: KeyRing | undefined;
  keysSettled: () => Promise<void>;
  guesses: GuessLimit | undefined;
  verifier: (() => JwtVerifier) | undefined;
}

const tokenIdentities = new WeakMap<VerifiedToken, Identity>();

function identityOfToken(verified: VerifiedToken): Identity {
  let identity = tokenIdentities.get(verified);
  if (!identity) tokenIdentities.set(verified, (identity = identityOf(verified.claims.sub, verified.payload)));
  return identity;
}

/** Lets a call through one route if it has a good API key or a good token. A key is tried first. */
export class AuthGuard {
  private readonly settings: string;
  private readonly audience: string;
  private readonly refusals: Refusals;

  constructor(
    route: Route,
    private readonly auth: RouteAuth,
    private readonly verifiers: Verifiers,
  ) {
    this.settings = JSON.stringify([route.trigger.metadata.namespace, auth]);
    this.audience = auth.jwt?.audience ?? '';
    this.refusals = new Refusals(route);
  }

  readonly check: Stage = ({ inbound }, destination) => {
    const clearance = clearanceOf(inbound);
    readCredentials(this.auth, inbound, destination, clearance);
    // A call that has passed these settings is not judged again, since its token may have expired in the queue.
    const found = (clearance.auth === this.settings ? clearance.identity : undefined) ?? this.identify(inbound);
    if (found instanceof Promise) return this.admitLater(found, clearance, destination);
    this.admit(found, clearance, destination);
    return undefined;
  };

  private admit(identity: Identity, clearance: Clearance, { headers }: Destination): void {
    clearance.identity = identity;
    clearance.auth = this.settings;
    for (const item of identity.headers) headers.push(item);
  }

  private async admitLater(found: Promise<Identity>, clearance: Clearance, destination: Destination): Promise<void> {
    this.admit(await found, clearance, destination);
  }

  private identify(inbound: InboundRequest, mayWait = true): Identity | Promise<Identity> {
    const { apiKey, token } = clearanceOf(inbound);
    const { ring, verifier } = this.verifiers;
    if (ring && apiKey) {
      if (mayWait && !ring.keys && ring.problem === undefined) return this.identifyWithKeys(inbound);
      const identity = ring.keys && this.byKey(ring.keys, apiKey, inbound);
      if (identity) return identity;
    }
    if (verifier && token) {
      const known = verifier().known(token, this.audience);
      return known ? identityOfToken(known) : this.byNewToken(verifier(), token);
    }
    if (!ring || !apiKey) throw this.unauthorized(`This route needs ${needed(this.auth)}.`);
    if (ring.keys) throw this.unauthorized('The API key is not valid.');
    throw this.refusals.unavailable("The key cannot be checked, since the route's keys could not be fetched.");
  }

  /** A new route's keys are a moment behind it. */
  private async identifyWithKeys(inbound: InboundRequest): Promise<Identity> {
    await this.verifiers.keysSettled();
    return this.identify(inbound, false);
  }

  /** Digests are compared, so the time that this takes tells nothing about a key. */
  private byKey(keys: NonNullable<KeyRing['keys']>, key: string, inbound: InboundRequest): Identity | undefined {
    const digest = digestOfKey(keys.salt, key);
    const identity = keys.identities.get(digest);
    const waitMs = this.verifiers.guesses?.attempt(callerNetwork(inbound), digest, identity) ?? 0;
    if (waitMs > 0) throw this.refusals.rateLimited('Too many wrong keys have come from this address.', waitMs);
    return identity;
  }

  private async byNewToken(verifier: JwtVerifier, token: string): Promise<Identity> {
    try {
      return identityOfToken(await verifier.verify(token, this.audience));
    } catch (error) {
      if (hasCode(error, 'unauthorized')) throw this.unauthorized(error.message, ', error="invalid_token"');
      // The token may be good, so the challenge does not tell its client to give it up.
      throw hasCode(error, 'unavailable') ? this.unauthorized(error.message) : error;
    }
  }

  private unauthorized(detail: string, tokenError = ''): PlatformError {
    const { jwt, apiKeys } = this.auth;
    const challenges = [jwt && `Bearer realm="route"${tokenError}`, apiKeys && 'ApiKey realm="route"'];
    return this.refusals.unauthorized(detail, challenges.filter(Boolean).join(', '));
  }
}

const needed = ({ apiKeys, jwt }: RouteAuth): string =>
  [apiKeys && 'a key in X-Api-Key', jwt && 'a bearer token'].filter(Boolean).join(' or ');
