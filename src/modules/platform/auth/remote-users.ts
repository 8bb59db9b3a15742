import { Inject, Injectable } from '@nestjs/common';
import { LRUCache } from 'lru-cache';
import { hash } from 'node:crypto';
import { HttpClient } from '../../../api/clients/http-client.js';
import { PlatformError } from '../../../api/errors.js';
import type { Identity } from '../../../api/resources/access.js';
import { CONFIG, type Config } from '../config/config.js';
import { formOf, wrongToken } from './bearers.js';
import type { UserPrincipal } from './principal.js';

const CACHE_MS = 1000;
const MAX_CACHED = 1000;
const MAX_ASKING = 32;
const TIMEOUT_MS = 4000;

/** Asks a controller whose a token is, for a router or a pool manager. A refusal is remembered like an answer. */
@Injectable()
export class RemoteUsers {
  private readonly answers = new LRUCache<string, Promise<UserPrincipal>>({ max: MAX_CACHED, ttl: CACHE_MS });
  private asking = 0;

  constructor(@Inject(CONFIG) private readonly config: Pick<Config, 'token' | 'controllerUrl'>) {}

  async identify(bearer: string): Promise<UserPrincipal> {
    // Only `--token` can have any form, and a role that knows it has compared it already.
    if (this.config.token !== undefined && !formOf(bearer)) throw wrongToken();
    const key = hash('sha256', bearer);
    const known = this.answers.get(key);
    if (known) return known;
    if (this.asking >= MAX_ASKING) {
      const headers = { 'retry-after': '1' };
      throw new PlatformError('too_many_requests', `${MAX_ASKING} tokens are being checked already.`, { headers });
    }
    this.asking++;
    const answer = this.ask(bearer).finally(() => this.asking--);
    this.answers.set(key, answer);
    return answer;
  }

  private async ask(bearer: string): Promise<UserPrincipal> {
    const controller = new HttpClient('controller', this.config.controllerUrl, bearer);
    const { name, grants } = await controller.json<Identity>('/v1/whoami', { signal: AbortSignal.timeout(TIMEOUT_MS) });
    return { type: 'user', name, grants, isRevocable: true };
  }
}
