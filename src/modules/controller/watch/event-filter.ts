import { hasCode } from '../../../api/errors.js';
import { ALL_NAMESPACES, includesNamespace, installationId, keyOf } from '../../../api/resources/identity.js';
import { type Kind, KINDS, type View, type WatchEvent } from '../../../api/resources/kinds.js';
import type { ResourceStore } from '../../storage/resources/resource-store.js';
import { type Reader, visible } from '../auth/visibility.js';
import type { NamespaceData } from '../namespaces/namespace-store.js';

/** Turns the installation's events into those of one watch. */
export class EventFilter {
  /** Events up to this revision happened before the watch began. */
  private replayedUntil = 0;
  private readonly madeAfter = new Map<string, number>();
  /** The reader was last shown these environments, by name. It stays empty for one who sees them all. */
  private readonly environments = new Map<string, Pick<WatchEvent, 'resource'>>();

  constructor(
    private readonly resources: ResourceStore,
    private readonly reader: Reader,
    private readonly namespace: string,
  ) {}

  async prepare(replayedUntil: number): Promise<void> {
    this.replayedUntil = replayedUntil;
    if (this.reader.views(ALL_NAMESPACES)) return;
    for (const view of (await this.resources.list('environment', ALL_NAMESPACES)).items) {
      const resource = visible('environment', view, this.reader);
      if (resource) this.environments.set(view.metadata.name, { resource });
    }
  }

  async *apply(events: AsyncIterable<WatchEvent>): AsyncGenerator<WatchEvent> {
    const isReplica = this.reader.isPlatform && this.namespace === ALL_NAMESPACES;
    for await (const event of events) {
      const shown = await this.show(event);
      if (shown) yield shown;
      // A role waits for revisions, so it learns of each one, even where it may not see the change.
      else if (isReplica) yield { kind: event.kind, revision: event.revision } as WatchEvent;
    }
  }

  private async show(event: WatchEvent): Promise<WatchEvent | undefined> {
    // A kind that a newer controller has stored is not in the table.
    if (!Object.hasOwn(KINDS, event.kind)) return undefined;
    if (!KINDS[event.kind].isShared && !includesNamespace([this.namespace], event.namespace)) return undefined;
    const resource = visible(event.kind, event.resource as View<Kind>, this.reader);
    const shown = resource && ({ ...event, resource } as WatchEvent);
    if (shown && (await this.isOfEarlierNamespace(shown))) return undefined;
    return event.kind === 'environment' ? this.track(event, shown) : shown;
  }

  /** To a reader whose namespaces an environment no longer serves, it has been deleted. */
  private track(event: WatchEvent, shown: WatchEvent | undefined): WatchEvent | undefined {
    if (this.reader.views(ALL_NAMESPACES)) return shown;
    const before = this.environments.get(event.name);
    if (shown && shown.type !== 'deleted') this.environments.set(event.name, shown);
    else if (shown || Number(event.revision) > this.replayedUntil) this.environments.delete(event.name);
    if (shown || !before || this.environments.has(event.name)) return shown;
    return { ...event, type: 'deleted', uid: before.resource.metadata.uid, resource: before.resource } as WatchEvent;
  }

  /** Whoever follows the whole installation, as a router does, needs even those events to keep a true copy. */
  private async isOfEarlierNamespace(event: WatchEvent): Promise<boolean> {
    const revision = Number(event.revision);
    const seesAll = this.reader.views(ALL_NAMESPACES);
    if (revision > this.replayedUntil || (seesAll && (this.namespace === ALL_NAMESPACES || KINDS[event.kind].isShared)))
      return false;
    for (const home of homesOf(event)) if (home === ALL_NAMESPACES || revision > (await this.since(home))) return false;
    return true;
  }

  private async since(namespace: string): Promise<number> {
    const since =
      this.madeAfter.get(namespace) ??
      (await this.resources.get<'namespace', NamespaceData>(keyOf('namespace', installationId(namespace))).then(
        ({ version }) => version.data.since,
        (error: unknown) => {
          if (hasCode(error, 'not_found')) return Infinity;
          throw error;
        },
      ));
    this.madeAfter.set(namespace, since);
    return since;
  }
}

/** Returns the namespaces through which a reader sees an event. */
function homesOf(event: WatchEvent): string[] {
  if (event.kind === 'environment') return event.resource.namespaces;
  return [event.kind === 'namespace' ? event.name : event.namespace];
}
