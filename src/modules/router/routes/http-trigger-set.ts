import { Injectable, type OnApplicationShutdown, type OnModuleInit } from '@nestjs/common';
import { ControllerClient } from '../../../api/clients/controller-client.js';
import { messageOf } from '../../../api/errors.js';
import { type Change, Replica } from '../../../api/replica/replica.js';
import type { View } from '../../../api/resources/kinds.js';
import type { FunctionReference } from '../../../api/resources/resource.js';
import { Health } from '../../platform/health/health.js';
import { Log } from '../../platform/logging/log.js';
import { FunctionCatalog } from './function-catalog.js';
import { MutableRouter } from './mutable-router.js';
import { Route } from './route.js';

const KINDS = ['function', 'canary', 'httptrigger'] as const;
type RouterKind = (typeof KINDS)[number];

/** The router's copy of the triggers and of what they lead to. It passes each change to the router and the catalog. */
@Injectable()
export class HttpTriggerSet implements OnModuleInit, OnApplicationShutdown {
  readonly replica: Replica<RouterKind>;

  constructor(
    controller: ControllerClient,
    health: Health,
    private readonly router: MutableRouter,
    private readonly catalog: FunctionCatalog,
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
  }

  onApplicationShutdown(): void {
    this.replica.stop();
  }

  /** Brings the copy up to date, whatever the watch stream does. Never rejects. */
  async repair(): Promise<void> {
    await this.replica.poll();
    void this.catalog.versions.prefetch();
  }

  private apply(change: Change<RouterKind>): void {
    if (change.kind === 'function') {
      this.catalog.setFunction(change.name, change.after);
    } else if (change.kind === 'canary') {
      this.catalog.repin(activeTarget(change.before), activeTarget(change.after));
      this.catalog.setCanary(change.before, change.after);
    } else {
      const route = change.after && this.prepare(change.after);
      const old = this.router.set(change.name, route);
      this.catalog.repin(old?.functions ?? [], route?.functions ?? []);
    }
  }

  /** A trigger that a newer controller accepted must not take the others down with it. */
  private prepare(trigger: View<'httptrigger'>): Route | undefined {
    try {
      return new Route(trigger);
    } catch (error) {
      this.log.error(`The trigger "${trigger.metadata.name}" is not served: ${messageOf(error)}`);
      return undefined;
    }
  }
}

function activeTarget(canary: View<'canary'> | undefined): FunctionReference[] {
  return canary && ['waiting', 'running'].includes(canary.status.state) ? [canary.function] : [];
}
