import { type BeforeApplicationShutdown, Injectable } from '@nestjs/common';
import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../../../api/errors.js';
import type { Kind, View } from '../../../api/resources/kinds.js';
import { Log } from '../../platform/logging/log.js';
import { EventFeed } from '../../storage/resources/event-feed.js';
import { ResourceStore } from '../../storage/resources/resource-store.js';
import { StoreSetup } from './store-setup.js';

const RETRY_MS = 1000;

export interface Mirror<K extends Kind> {
  /** All resources are about to be given again. */
  clear(): void;
  set(name: string, resource: View<K> | undefined): void;
}

/** Keeps background work informed of one kind's resources, whichever controller writes them. */
@Injectable()
export class KindMirrors implements BeforeApplicationShutdown {
  private readonly watches = new Set<AbortController>();
  private stopped = false;

  constructor(
    private readonly setup: StoreSetup,
    private readonly resources: ResourceStore,
    private readonly events: EventFeed,
    private readonly log: Log,
  ) {}

  /** Runs until the controller stops, and never rejects. */
  async keep<K extends Kind>(kind: K, mirror: Mirror<K>): Promise<void> {
    while (!this.stopped) {
      const watch = new AbortController();
      this.watches.add(watch);
      await this.follow(kind, mirror, watch.signal).catch((error: unknown) => {
        this.log.debug(`Listing each ${kind} again: ${messageOf(error)}`);
      });
      watch.abort();
      this.watches.delete(watch);
      await sleep(RETRY_MS, undefined, { ref: false });
    }
  }

  beforeApplicationShutdown(): void {
    this.stopped = true;
    for (const watch of this.watches) watch.abort();
  }

  private async follow<K extends Kind>(kind: K, mirror: Mirror<K>, signal: AbortSignal): Promise<void> {
    await this.setup.ensure();
    const { items, revision } = await this.resources.list(kind);
    mirror.clear();
    for (const item of items) mirror.set(item.metadata.name, item);
    for await (const event of await this.events.open(revision, signal)) {
      if (event.kind === kind)
        mirror.set(event.name, event.type === 'deleted' ? undefined : (event.resource as View<K>));
    }
  }
}
