import { Inject, Injectable, type OnApplicationShutdown, type OnModuleInit } from '@nestjs/common';
import { ControllerClient } from '../../../api/clients/controller-client.js';
import { messageOf } from '../../../api/errors.js';
import { type Change, Replica } from '../../../api/replica/replica.js';
import type { View } from '../../../api/resources/kinds.js';
import { Health } from '../../platform/health/health.js';
import { Log } from '../../platform/logging/log.js';
import { Poller } from '../../platform/scheduling/poller.js';
import { ApiKeyStore } from '../guards/auth/api-key-store.js';
import { FunctionCatalog } from './function-catalog.js';
import { MutableRouter } from './mutable-router.js';
import { Route, type StageBuilder } from './route.js';
import { STAGE_BUILDERS } from './stages.js';

const KINDS = ['namespace', 'secret', 'function', 'canary', 'httptrigger'] as const;
type RouterKind = (typeof KINDS)[number];

/** Keeps a copy of the triggers and of what they lead to, and passes each change to the router and the catalog. */
@Injectable()
export class HttpTriggerSet implements OnModuleInit, OnApplicationShutdown {
  readonly replica: Replica<RouterKind>;

  constructor(
    controller: ControllerClient,
    health: Health,
    private readonly router: MutableRouter,
    private readonly catalog: FunctionCatalog,
    private readonly apiKeys: ApiKeyStore,
    @Inject(STAGE_BUILDERS) private readonly stages: StageBuilder[],
    private readonly poller: Poller,
    private readonly log: Log,
  ) {
    this.replica = new Replica(controller, {
      kinds: KINDS,
      onChange: (change) => this.apply(change),
      onError: (error) => log.warn(`Routes may be out of date: ${messageOf(error)}`),
    });
    // Stale routes are better than none, so a later outage leaves the router ready.
    health.require('the routes', () => this.replica.loaded);
  }

  onModuleInit(): void {
    this.replica.start();
    // Polling repairs what the watch stream misses, and fetches again the pinned versions that could not be read.
    this.poller.schedule('routes', async () => {
      await this.replica.poll();
      void this.catalog.versions.prefetch();
    });
  }

  onApplicationShutdown(): void {
    this.replica.stop();
  }

  /** Resolves once a write is in force here, with any API keys that it has changed. */
  async reach(revision: string): Promise<void> {
    await this.replica.reach(revision);
    await this.apiKeys.settled();
  }

  private apply(change: Change<RouterKind>): void {
    if (change.kind === 'canary' || change.kind === 'httptrigger') this.catalog.versions.repin(change);
    if (change.kind === 'namespace') this.router.moveHosts(change.id.name, change.before?.hosts, change.after?.hosts);
    else if (change.kind === 'secret') this.apiKeys.secretChanged(change.id);
    else if (change.kind === 'function') this.catalog.setFunction(change.id, change.after);
    else if (change.kind === 'canary') this.catalog.setCanary(change.before, change.after);
    else {
      const old = this.router.set(change.id, change.after && this.prepare(change.after));
      if (old) for (const stage of this.stages) stage.release?.(old);
    }
  }

  /** A trigger that a newer controller accepted must not take the others down with it. */
  private prepare(trigger: View<'httptrigger'>): Route | undefined {
    try {
      return new Route(trigger, this.stages);
    } catch (error) {
      this.log.error(
        { namespace: trigger.metadata.namespace },
        `The trigger "${trigger.metadata.name}" is not served: ${messageOf(error)}`,
      );
      return undefined;
    }
  }
}
