import { createParser } from 'eventsource-parser';
import { HEADER } from '../headers.js';
import { INTERNAL_PATH, type PendingVersion, type BuildResult } from '../protocol/internal.js';
import { ALL_NAMESPACES, DEFAULT_NAMESPACE, idKey, namespaceOf, type ResourceId } from '../resources/identity.js';
import { KINDS, type Input, type Kind, type View, type WatchEvent, type WriteResult } from '../resources/kinds.js';
import { type Credential, type RequestOptions, HttpClient } from './http-client.js';
import type { Replicas } from './replicas.js';

const PAGE_SIZE = 250;

/** The controller sends a comment on a quiet watch stream this often. */
export const WATCH_HEARTBEAT_MS = 5000;

/** `default` is left out, since a role that an upgrade has yet to replace refuses the parameter. */
const namespaceQuery = (namespace: string): string =>
  namespace === DEFAULT_NAMESPACE ? '' : `?namespace=${encodeURIComponent(namespace)}`;

export const collectionPath = (kind: Kind, namespace: string): string => KINDS[kind].path + namespaceQuery(namespace);

/** Returns the path of a resource or of something below it, such as `/logs`, with its namespace as the query. */
export function resourcePath(kind: Kind, id: ResourceId, below = ''): string {
  return `${KINDS[kind].path}/${encodeURIComponent(id.name)}${below}${namespaceQuery(namespaceOf(id))}`;
}

export interface Listing<K extends Kind> {
  items: View<K>[];
  /** This is the first page's revision, so a watch from here misses nothing. */
  revision: string;
}

export class ControllerClient extends HttpClient {
  constructor(url: string, credential?: Credential, replicas?: Replicas) {
    super('controller', url, credential, replicas);
  }

  /** Without a namespace, it lists all that the credential may see. */
  async list<K extends Kind>(
    kind: K,
    { namespace = ALL_NAMESPACES, label, signal }: { namespace?: string; label?: string; signal?: AbortSignal } = {},
  ): Promise<Listing<K>> {
    const items: View<K>[] = [];
    let revision: string | undefined;
    for (;;) {
      const last = items.at(-1)?.metadata;
      const query = { label, limit: PAGE_SIZE, after: namespace === ALL_NAMESPACES ? last && idKey(last) : last?.name };
      const response = await this.send(collectionPath(kind, namespace), { query, signal, repeatable: true });
      revision ??= String(response.headers[HEADER.revision]);
      const page = await this.read<View<K>[]>(response);
      items.push(...page);
      if (page.length < PAGE_SIZE) return { items, revision };
    }
  }

  /** A function comes without its code. */
  get<K extends Kind>(kind: K, id: ResourceId, uid?: string, options: RequestOptions = {}): Promise<View<K>> {
    const query = { uid, code: kind === 'function' ? false : undefined };
    return this.json(resourcePath(kind, id), { ...options, query, repeatable: true });
  }

  create<K extends Kind>(kind: K, json: Input<K>, options: RequestOptions = {}): Promise<WriteResult> {
    return this.json(collectionPath(kind, namespaceOf(json.metadata)), { ...options, method: 'POST', json });
  }

  replace<K extends Kind>(kind: K, json: Input<K>, options: RequestOptions = {}): Promise<WriteResult> {
    return this.json(resourcePath(kind, { name: json.metadata.name, namespace: namespaceOf(json.metadata) }), {
      ...options,
      method: 'PUT',
      json,
    });
  }

  patch(kind: Kind, id: ResourceId, json: object, options: RequestOptions = {}): Promise<WriteResult> {
    return this.json(resourcePath(kind, id), { ...options, method: 'PATCH', json });
  }

  delete(kind: Kind, id: ResourceId, options: RequestOptions = {}): Promise<void> {
    return this.done(resourcePath(kind, id), { ...options, method: 'DELETE' });
  }

  versions<K extends Kind>(kind: K, id: ResourceId): Promise<View<K>[]> {
    return this.json(resourcePath(kind, id, '/versions'));
  }

  rollback(kind: Kind, id: ResourceId, uid?: string, options: RequestOptions = {}): Promise<WriteResult> {
    return this.json(resourcePath(kind, id, '/rollback'), { ...options, method: 'POST', json: { uid } });
  }

  /** Yields the events of all namespaces after a revision, until the stream ends, breaks or falls silent. */
  async *watch(revision: string, signal: AbortSignal): AsyncGenerator<WatchEvent> {
    const { body } = await this.send('/v1/watch', {
      query: { revision, namespace: ALL_NAMESPACES },
      signal,
      timeoutMs: 3 * WATCH_HEARTBEAT_MS,
      repeatable: true,
    });
    const events: WatchEvent[] = [];
    const parser = createParser({ onEvent: ({ data }) => events.push(JSON.parse(data) as WatchEvent) });
    const decoder = new TextDecoder();
    for await (const chunk of body) {
      parser.feed(decoder.decode(chunk as Buffer, { stream: true }));
      yield* events.splice(0);
    }
  }

  async revision(signal?: AbortSignal): Promise<string> {
    return (await this.json<{ revision: string }>(INTERNAL_PATH.revision, { signal, repeatable: true })).revision;
  }

  pending(signal?: AbortSignal): Promise<PendingVersion[]> {
    return this.json(INTERNAL_PATH.pending, { signal, repeatable: true });
  }

  reportBuild(json: BuildResult): Promise<void> {
    return this.done(INTERNAL_PATH.buildResult, { method: 'POST', json });
  }
}
