import { Injectable, type OnApplicationShutdown } from '@nestjs/common';
import { ControllerClient } from '../../../../api/clients/controller-client.js';
import { messageOf } from '../../../../api/errors.js';
import { type KeyAnswer, type KeyQuery, MAX_KEY_QUERIES } from '../../../../api/protocol/api-keys.js';
import { INTERNAL_PATH } from '../../../../api/protocol/internal.js';
import { idKey, inNamespaceOf, type ResourceId } from '../../../../api/resources/identity.js';
import { Log } from '../../../platform/logging/log.js';
import type { Route } from '../../routes/route.js';
import { type Identity, identityOf } from '../clearance.js';
import { RouteState } from '../route-state.js';

const RETRY_MS = 500;
const FETCH_TIMEOUT_MS = 3000;

/** Holds what a router knows of one secret's API keys. */
export interface KeyRing {
  readonly id: ResourceId;
  /** Until this is set, the secret's routes let nobody in by a key. */
  keys?: { salt: string; identities: Map<string, Identity> } | undefined;
  /** This says why the last fetch failed, if it did. */
  problem?: string | undefined;
}

/** Keeps the digests of the keys that routes name, and fetches them again whenever their secret changes. */
@Injectable()
export class ApiKeyStore implements OnApplicationShutdown {
  private readonly stale = new Set<KeyRing>();
  private readonly failed = new Set<KeyRing>();
  private readonly rings = new RouteState<KeyRing>((ring) => {
    this.stale.delete(ring);
    this.failed.delete(ring);
  });
  private readonly stopped = new AbortController();
  private fetching: Promise<void> | undefined;
  private retry: NodeJS.Timeout | undefined;

  constructor(
    private readonly controller: ControllerClient,
    private readonly log: Log,
  ) {}

  onApplicationShutdown(): void {
    this.stopped.abort();
  }

  hold(route: Route, secret: string): KeyRing {
    const id = inNamespaceOf(route.trigger.metadata, { name: secret });
    return this.rings.hold(route, idKey(id), () => this.refresh({ id }));
  }

  release(route: Route): void {
    this.rings.release(route);
  }

  keysOf(route: Route): KeyRing['keys'] {
    return this.rings.heldBy(route)?.keys;
  }

  secretChanged(id: ResourceId): void {
    const ring = this.rings.get(idKey(id));
    if (ring) this.refresh(ring);
  }

  /** Resolves once every change that is known so far has been fetched, or has failed to be. */
  async settled(): Promise<void> {
    await this.fetching;
  }

  private refresh(ring: KeyRing): KeyRing {
    this.failed.delete(ring);
    this.stale.add(ring);
    this.fetching ??= this.fetchStale();
    return ring;
  }

  /** One request is out at a time, so an older answer never overwrites a newer one. */
  private async fetchStale(): Promise<void> {
    // The changes of one listing share their requests.
    await Promise.resolve();
    while (this.stale.size > 0 && !this.stopped.signal.aborted) {
      const batch = [...this.stale].slice(0, MAX_KEY_QUERIES);
      for (const ring of batch) this.stale.delete(ring);
      try {
        const answers = await this.ask(batch.map(({ id }) => this.queryFor(id)));
        batch.forEach((ring, index) => this.apply(ring, answers[index] ?? { unnamed: true }));
      } catch (error) {
        // The others would each wait as long for the same outcome.
        for (const ring of [...batch, ...this.stale]) this.fail(ring, messageOf(error));
        this.stale.clear();
      }
    }
    this.fetching = undefined;
  }

  private queryFor(id: ResourceId): KeyQuery {
    const route = this.rings.holder(idKey(id))?.trigger.metadata.name ?? '';
    return { namespace: id.namespace, secret: id.name, route };
  }

  private ask(queries: KeyQuery[]): Promise<KeyAnswer[]> {
    const options = { signal: this.stopped.signal, timeoutMs: FETCH_TIMEOUT_MS, repeatable: true };
    return this.controller.json(INTERNAL_PATH.apiKeys, { ...options, method: 'POST', json: { queries } });
  }

  private apply(ring: KeyRing, answer: KeyAnswer): void {
    if ('digests' in answer) {
      // Where two names have one value, the first is the subject.
      const identities = new Map(answer.digests.toReversed().map(([digest, name]) => [digest, identityOf(name)]));
      ring.keys = { salt: answer.salt, identities };
      ring.problem = undefined;
    } else if ('unreadable' in answer) {
      // The secret may have changed, so the keys that were known are not to be trusted.
      ring.keys = undefined;
      this.fail(ring, answer.unreadable);
    } else this.fail(ring, 'Its route has changed meanwhile.');
  }

  private fail(ring: KeyRing, problem: string): void {
    if (this.stopped.signal.aborted || this.rings.get(idKey(ring.id)) !== ring) return;
    if (problem !== ring.problem) {
      const effect = ring.keys ? 'may be out of date' : 'are not known, so their routes refuse calls';
      this.log.warn({ namespace: ring.id.namespace }, `The API keys in "${ring.id.name}" ${effect}: ${problem}`);
    }
    ring.problem = problem;
    this.failed.add(ring);
    this.retry ??= setTimeout(() => {
      this.retry = undefined;
      for (const failed of this.failed) this.refresh(failed);
    }, RETRY_MS).unref();
  }
}
