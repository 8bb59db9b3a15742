import { createParser } from 'eventsource-parser';
import { HEADER } from '../headers.js';
import { INTERNAL_PATH, type PendingVersion, type StepResult } from '../protocol/internal.js';
import {
  COLLECTIONS,
  type Input,
  type Kind,
  type View,
  type WatchEvent,
  type WriteResult,
} from '../resources/kinds.js';
import { type Call, HttpClient } from './http-client.js';

const PAGE_SIZE = 250;

/** The controller sends a comment on a quiet watch stream this often. */
export const WATCH_HEARTBEAT_MS = 5000;

export function resourcePath(kind: Kind, name: string): string {
  return `${COLLECTIONS[kind]}/${encodeURIComponent(name)}`;
}

export interface Listing<K extends Kind> {
  items: View<K>[];
  /** Of the first page: a watch from here misses nothing. */
  revision: string;
}

export class ControllerClient extends HttpClient {
  constructor(url: string, token?: string) {
    super('controller', url, token);
  }

  async list<K extends Kind>(
    kind: K,
    { label, signal }: { label?: string; signal?: AbortSignal } = {},
  ): Promise<Listing<K>> {
    const items: View<K>[] = [];
    let revision: string | undefined;
    for (;;) {
      const query = { label, limit: PAGE_SIZE, after: items.at(-1)?.metadata.name };
      const response = await this.send(COLLECTIONS[kind], { query, signal });
      revision ??= String(response.headers[HEADER.revision]);
      const page = await this.read<View<K>[]>(response);
      items.push(...page);
      if (page.length < PAGE_SIZE) return { items, revision };
    }
  }

  /** A function comes without its code. */
  get<K extends Kind>(kind: K, name: string, uid?: string, call: Call = {}): Promise<View<K>> {
    return this.json(resourcePath(kind, name), {
      ...call,
      query: { uid, code: kind === 'function' ? false : undefined },
    });
  }

  create<K extends Kind>(kind: K, json: Input<K>, call: Call = {}): Promise<WriteResult> {
    return this.json(COLLECTIONS[kind], { ...call, method: 'POST', json });
  }

  replace<K extends Kind>(kind: K, json: Input<K>, call: Call = {}): Promise<WriteResult> {
    return this.json(resourcePath(kind, json.metadata.name), { ...call, method: 'PUT', json });
  }

  patch(kind: Kind, name: string, json: object, call: Call = {}): Promise<WriteResult> {
    return this.json(resourcePath(kind, name), { ...call, method: 'PATCH', json });
  }

  delete(kind: Kind, name: string, call: Call = {}): Promise<void> {
    return this.done(resourcePath(kind, name), { ...call, method: 'DELETE' });
  }

  versions<K extends Kind>(kind: K, name: string): Promise<View<K>[]> {
    return this.json(`${resourcePath(kind, name)}/versions`);
  }

  rollback(kind: Kind, name: string, uid?: string, call: Call = {}): Promise<WriteResult> {
    return this.json(`${resourcePath(kind, name)}/rollback`, { ...call, method: 'POST', json: { uid } });
  }

  /** Events after a revision, until the stream ends, breaks or falls silent. */
  async *watch(revision: string, signal: AbortSignal): AsyncGenerator<WatchEvent> {
    const { body } = await this.send('/v1/watch', { query: { revision }, signal, timeoutMs: 3 * WATCH_HEARTBEAT_MS });
    const events: WatchEvent[] = [];
    const parser = createParser({ onEvent: ({ data }) => events.push(JSON.parse(data) as WatchEvent) });
    const decoder = new TextDecoder();
    for await (const chunk of body) {
      parser.feed(decoder.decode(chunk as Buffer, { stream: true }));
      yield* events.splice(0);
    }
  }

  async revision(signal?: AbortSignal): Promise<string> {
    return (await this.json<{ revision: string }>(INTERNAL_PATH.revision, { signal })).revision;
  }

  pending(signal?: AbortSignal): Promise<PendingVersion[]> {
    return this.json(INTERNAL_PATH.pending, { signal });
  }

  reportStep(json: StepResult): Promise<void> {
    return this.done(INTERNAL_PATH.stepResult, { method: 'POST', json });
  }
}
