import { Inject, Injectable } from '@nestjs/common';
import { LRUCache } from 'lru-cache';
import type { Jwt } from '../../../../api/resources/http-trigger.js';
import { namespaceOf } from '../../../../api/resources/identity.js';
import { CONFIG, type Config } from '../../../platform/config/config.js';
import { cachedBytes, JwtVerifier, type VerifiedToken } from '../../../platform/jwt/jwt-verifier.js';
import { Log } from '../../../platform/logging/log.js';
import { FunctionServiceMap } from '../../instances/function-service-map.js';
import type { Route } from '../../routes/route.js';
import { FairCache, type Partition } from '../fair-cache.js';
import { RouteState } from '../route-state.js';
import { issuerDispatcher } from './issuer-dispatcher.js';

const TOKEN_CACHE_BYTES = 32 * 1024 * 1024;
const MAX_ISSUERS = 100;

interface NamespaceIssuers {
  verifiers: LRUCache<string, JwtVerifier>;
  tokens: Partition<VerifiedToken>;
  dispatcher: ReturnType<typeof issuerDispatcher>;
}

/** Gives routes their JWT verifiers. Namespaces share no keys, tokens or connections, even for one issuer. */
@Injectable()
export class Issuers {
  readonly tokens = new FairCache<VerifiedToken>({
    capacity: TOKEN_CACHE_BYTES,
    sizeOf: cachedBytes,
    worthOf: ({ claims }) => (claims.exp * 1000 > Date.now() ? 1 : 0),
  });
  private readonly namespaces = new RouteState<NamespaceIssuers>(({ tokens }) => tokens.close());

  constructor(
    @Inject(CONFIG) private readonly config: Config,
    private readonly services: FunctionServiceMap,
    private readonly log: Log,
  ) {}

  /** Returns a way to get the route's verifier, since a namespace keeps only those that it has used last. */
  hold(route: Route, { issuer, jwksUrl }: Jwt): () => JwtVerifier {
    const namespace = namespaceOf(route.trigger.metadata);
    const { verifiers, tokens, dispatcher } = this.namespaces.hold(route, namespace, () => ({
      verifiers: new LRUCache({ max: MAX_ISSUERS }),
      tokens: this.tokens.partition(namespace),
      dispatcher: issuerDispatcher(this.config, () => this.services.instanceUrls()),
    }));
    const key = JSON.stringify([issuer, jwksUrl]);
    const onFetchError = (message: string): void => this.log.warn({ namespace }, message);
    return () => {
      let verifier = verifiers.get(key);
      if (!verifier) {
        verifier = new JwtVerifier({ issuer, jwksUrl, dispatcher, onFetchError }, tokens);
        verifiers.set(key, verifier);
      }
      return verifier;
    };
  }

  release(route: Route): void {
    this.namespaces.release(route);
  }
}
