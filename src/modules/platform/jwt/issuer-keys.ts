import type { JWK, JWTVerifyGetKey } from 'jose';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Dispatcher } from 'undici';
import { messageOf, PlatformError } from '../../../api/errors.js';
import { fetchDocument, type FetchOptions, nextUrl } from './fetch-document.js';

/** Keys that are used at this age are fetched again in the background. */
export const REFRESH_AFTER_MS = 60_000;
/** Keys of this age verify nothing, which bounds both a withdrawn key's life and the outage that is ridden out. */
export const MAX_KEY_AGE_MS = 10 * 60_000;
/** An issuer is left alone for this long after each fetch, whatever tokens arrive. */
const PAUSE_MS = 1000;
const FETCH_TIMEOUT_MS = 5000;
const MAX_KEYS = 100;
const MAX_WAITING = 1000;

export interface IssuerOptions {
  issuer: string;
  /** Without it, the issuer's discovery document says where the keys are. */
  jwksUrl?: string | undefined;
  dispatcher?: Dispatcher | undefined;
  /** This gets the cause of a failed fetch, once for a run of the same failure. No caller is told the cause. */
  onFetchError: (message: string) => void;
}

/** A set stays the same object for as long as the issuer publishes the same keys. */
export interface KeySet {
  readonly id: number;
  readonly find: JWTVerifyGetKey;
}

let sets = 0;

/** Fetches an issuer's OpenID Connect discovery document, and checks that it is that issuer's. */
export async function discover(issuer: string, options: FetchOptions): Promise<Record<string, unknown>> {
  const url = new URL(`${issuer.replace(/\/$/, '')}/.well-known/openid-configuration`);
  const document = await fetchDocument(url, options);
  if (document['issuer'] === issuer) return document;
  throw new Error('its discovery document names another issuer; the two must be equal, a final "/" included');
}

/** Keeps one issuer's signing keys. It fetches them when they are first needed, and has no timer of its own. */
export class IssuerKeys {
  private keys: KeySet | undefined;
  private text = '';
  private fetchedAt = -Infinity;
  private triedAt = -Infinity;
  private failure: string | undefined;
  private fetching: Promise<void> | undefined;
  private waiting = 0;

  constructor(private readonly options: IssuerOptions) {}

  /** Tells whether a fetch would have to wait for the pause after the last one. */
  get pausing(): boolean {
    return performance.now() - this.triedAt < PAUSE_MS;
  }

  /** Returns the keys without waiting, unless there are none or they are too old. */
  current(): KeySet | undefined {
    const age = performance.now() - this.fetchedAt;
    if (age >= MAX_KEY_AGE_MS) return undefined;
    if (age >= REFRESH_AFTER_MS && !this.pausing) void this.refresh();
    return this.keys;
  }

  /** Returns the keys as the issuer has them now, or throws `unavailable`. Callers share one fetch. */
  async latest(): Promise<KeySet> {
    if (this.waiting >= MAX_WAITING || (this.failure !== undefined && this.pausing)) throw noKeys();
    this.waiting++;
    await this.refresh();
    this.waiting--;
    if (!this.keys || this.failure !== undefined) throw noKeys();
    return this.keys;
  }

  private refresh(): Promise<void> {
    this.fetching ??= this.fetch()
      .then(
        () => (this.failure = undefined),
        (error: unknown) => {
          const failure = `The signing keys of ${this.options.issuer} are not available: ${messageOf(error)}.`;
          if (failure !== this.failure) this.options.onFetchError(failure);
          this.failure = failure;
        },
      )
      .then(() => {
        this.triedAt = performance.now();
        this.fetching = undefined;
      });
    return this.fetching;
  }

  private async fetch(): Promise<void> {
    if (this.pausing) await sleep(this.triedAt + PAUSE_MS - performance.now());
    const { createLocalJWKSet } = await import('jose');
    const options = { dispatcher: this.options.dispatcher, signal: AbortSignal.timeout(FETCH_TIMEOUT_MS) };
    const { keys } = await fetchDocument(await this.keysUrl(options), options);
    if (!Array.isArray(keys)) throw new Error('what it publishes is not a JSON Web Key Set');
    if (keys.length > MAX_KEYS) throw new Error(`it publishes more than ${MAX_KEYS} keys`);
    const text = JSON.stringify(keys);
    if (text !== this.text) this.keys = { id: ++sets, find: createLocalJWKSet({ keys: keys as JWK[] }) };
    this.text = text;
    this.fetchedAt = performance.now();
  }

  private async keysUrl(options: FetchOptions): Promise<URL> {
    const { issuer, jwksUrl } = this.options;
    if (jwksUrl !== undefined) return new URL(jwksUrl);
    const { jwks_uri: named } = await discover(issuer, options);
    if (typeof named !== 'string') throw new Error('its discovery document has no jwks_uri');
    return nextUrl(new URL(issuer), named);
  }
}

function noKeys(): PlatformError {
  const detail = "The token cannot be checked, since its issuer's keys could not be fetched.";
  return new PlatformError('unavailable', detail, { headers: { 'retry-after': '1' } });
}
