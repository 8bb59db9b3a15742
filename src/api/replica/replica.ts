import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import { hasCode, PlatformError } from '../errors.js';
import { type IdKey, idKey, idOf, parseIdKey, type ResourceId } from '../resources/identity.js';
import type { Kind, View, WatchEvent } from '../resources/kinds.js';

const RETRY_MS = 250;
const SYNC_TIMEOUT_MS = 3000;
/** This many resources are compared between two turns of the event loop, so that a relist stalls no call. */
const SLICE = 200;

export type Change<K extends Kind> = {
  [P in K]: { kind: P; id: ResourceId; before: View<P> | undefined; after: View<P> | undefined };
}[K];

/** A replica reads from the controller's API or, within the controller, from the store. */
export interface ReplicaSource {
  list<K extends Kind>(kind: K, options: { signal: AbortSignal }): Promise<{ items: View<K>[]; revision: string }>;
  watch(revision: string, signal: AbortSignal): AsyncIterable<WatchEvent>;
  revision(signal: AbortSignal): Promise<string>;
}

export interface ReplicaOptions<K extends Kind> {
  /** The kinds are listed in this order, so what is referred to should come first. */
  kinds: readonly K[];
  onChange: (change: Change<K>) => void;
  /** This is called once for a run of failures. */
  onError: (error: unknown) => void;
}

/** Keeps a copy of resources by listing and then watching them. `poll` repairs what the watch has missed. */
export class Replica<K extends Kind> {
  private readonly items = new Map<Kind, Map<IdKey, unknown>>();
  /** A kind's last listing already holds the events up to this revision. */
  private readonly listedAt = new Map<Kind, number>();
  private readonly waiters = new Set<{ revision: number; resolve: () => void }>();
  private readonly stopped = new AbortController();
  private stream: AbortController | undefined;
  private listing: Promise<void> | undefined;
  private revision = -1;
  private failing = false;

  constructor(
    private readonly source: ReplicaSource,
    private readonly options: ReplicaOptions<K>,
  ) {
    for (const kind of options.kinds) this.items.set(kind, new Map());
  }

  /** This is true once a first listing has arrived. */
  get loaded(): boolean {
    return this.revision >= 0;
  }

  /** While this is true, a change may stand for several that the watch has missed. */
  get isListing(): boolean {
    return this.listing !== undefined;
  }

  all<P extends K>(kind: P): ReadonlyMap<IdKey, View<P>> {
    return this.items.get(kind) as Map<IdKey, View<P>>;
  }

  get<P extends K>(kind: P, id: ResourceId): View<P> | undefined {
    return this.all(kind).get(idKey(id));
  }

  start(): void {
    void this.follow();
  }

  stop(): void {
    this.stopped.abort();
    this.stream?.abort();
  }

  /** Resolves once a revision has been applied, or with 0, once the first listing has. It gives up after a few seconds. */
  async reach(revision: string | number, timeoutMs = SYNC_TIMEOUT_MS): Promise<void> {
    if (this.revision >= Number(revision)) return;
    await new Promise<void>((resolve, reject) => {
      const timer = setTimeout(() => {
        this.waiters.delete(waiter);
        reject(new PlatformError('unavailable', 'The latest changes have not arrived from the controller.'));
      }, timeoutMs).unref();
      const waiter = {
        revision: Number(revision),
        resolve: () => {
          clearTimeout(timer);
          resolve();
        },
      };
      this.waiters.add(waiter);
    });
  }

  /** Compares revisions with the controller, and lists again if the stream does not close the gap. It never rejects. */
  async poll(graceMs = 500): Promise<void> {
    try {
      const known = this.revision;
      const latest = Number(await this.source.revision(this.stopped.signal));
      // A lower revision means that the store was restored from a backup.
      if (latest < known) await this.relist();
      else await this.catchUp(latest, graceMs);
    } catch (error) {
      this.fail(error);
    }
  }

  /** Waits for the stream to bring a revision that is known to exist, and lists again if it does not. It never rejects. */
  async catchUp(revision: string | number, graceMs = 500): Promise<void> {
    await this.reach(revision, graceMs)
      .catch(() => this.relist())
      .catch((error: unknown) => this.fail(error));
  }

  private async follow(): Promise<void> {
    let stale = true;
    while (!this.isStopped()) {
      const stream = new AbortController();
      try {
        if (stale) await this.relist();
        await this.listing;
        if (this.isStopped()) return;
        stale = false;
        this.stream = stream;
        for await (const event of this.source.watch(String(this.revision), stream.signal)) {
          if (stream.signal.aborted) break;
          this.failing = false;
          this.apply(event);
        }
      } catch (error) {
        if (hasCode(error, 'revision_gone')) stale = true;
        else if (!stream.signal.aborted) this.fail(error);
      }
      stream.abort();
      await sleep(RETRY_MS, undefined, { ref: false });
    }
  }

  private apply({ kind, type, resource, ...event }: WatchEvent): void {
    const revision = Number(event.revision);
    if (revision > (this.listedAt.get(kind) ?? Infinity))
      this.set(kind, idOf(resource.metadata), type === 'deleted' ? undefined : resource);
    this.advance(revision);
  }

  private relist(): Promise<void> {
    // The stream is stopped meanwhile, or an older listing could overwrite a newer event.
    this.stream?.abort();
    this.listing ??= this.listAll().finally(() => (this.listing = undefined));
    return this.listing;
  }

  private async listAll(): Promise<void> {
    for (const kind of this.options.kinds) {
      const { items, revision } = await this.source.list(kind, { signal: this.stopped.signal });
      const known = this.all(kind);
      const missing = new Set(known.keys());
      for (const [index, item] of items.entries()) {
        const id = idOf(item.metadata);
        missing.delete(idKey(id));
        if (JSON.stringify(known.get(idKey(id))) !== JSON.stringify(item)) this.set(kind, id, item);
        if (index % SLICE === SLICE - 1) await nextTurn();
      }
      for (const key of missing) this.set(kind, parseIdKey(key), undefined);
      this.listedAt.set(kind, Number(revision));
    }
    this.failing = false;
    this.advance(Math.min(...this.listedAt.values()));
  }

  private set(kind: Kind, id: ResourceId, after: unknown): void {
    const items = this.items.get(kind);
    const before = items?.get(idKey(id));
    if (after !== undefined) items?.set(idKey(id), after);
    else if (!items?.delete(idKey(id))) return;
    this.options.onChange({ kind, id, before, after } as Change<K>);
  }

  private advance(revision: number): void {
    this.revision = revision;
    for (const waiter of this.waiters) {
      if (waiter.revision > revision) continue;
      this.waiters.delete(waiter);
      waiter.resolve();
    }
  }

  private isStopped(): boolean {
    return this.stopped.signal.aborted;
  }

  private fail(error: unknown): void {
    if (!this.failing && !this.isStopped()) this.options.onError(error);
    this.failing = true;
  }
}
