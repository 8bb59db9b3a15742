import { Injectable, type OnModuleInit } from '@nestjs/common';
import { Poller } from '../../../platform/scheduling/poller.js';
import type { Stage } from '../../calls/stage.js';
import type { Route, StageBuilder } from '../../routes/route.js';
import { SWEEP_MS } from '../fair-cache.js';
import { RouteState } from '../route-state.js';
import { ApiKeyStore } from './api-key-store.js';
import { AuthGuard } from './auth-guard.js';
import { guessCache, GuessLimit } from './guesses.js';
import { Issuers } from './issuers.js';

/** Gives each route that has `auth` its guard, with the keys and caches that outlast an edit of the route. */
@Injectable()
export class AuthStage implements StageBuilder, OnModuleInit {
  private readonly guessers = guessCache();
  private readonly guesses = new RouteState<GuessLimit>(({ addresses }) => addresses.close());

  constructor(
    private readonly apiKeys: ApiKeyStore,
    private readonly issuers: Issuers,
    private readonly poller: Poller,
  ) {}

  onModuleInit(): void {
    this.poller.every('credentials', SWEEP_MS, () => {
      this.guessers.sweep();
      this.issuers.tokens.sweep();
    });
  }

  build(route: Route): Stage | undefined {
    const { auth, rateLimit, metadata } = route.trigger;
    if (!auth) return undefined;
    // A limit by address comes before this stage, and so counts guesses already.
    const limitsGuesses = auth.apiKeys && rateLimit && rateLimit.by !== 'ip';
    const newLimit = (): GuessLimit => new GuessLimit(this.guessers.partition(metadata.namespace));
    return new AuthGuard(route, auth, {
      ring: auth.apiKeys && this.apiKeys.hold(route, auth.apiKeys.secret),
      keysSettled: () => this.apiKeys.settled(),
      guesses: limitsGuesses ? this.guesses.hold(route, route.key, newLimit) : undefined,
      verifier: auth.jwt && this.issuers.hold(route, auth.jwt),
    }).check;
  }

  release(route: Route): void {
    for (const state of [this.apiKeys, this.issuers, this.guesses]) state.release(route);
  }
}
