import { Injectable } from '@nestjs/common';
import type { FastifyReply } from 'fastify';
import { PlatformError } from '../../../api/errors.js';
import { HEADER } from '../../../api/headers.js';
import { EventFeed } from '../../storage/resources/event-feed.js';
import { ResourceStore } from '../../storage/resources/resource-store.js';
import { Reader } from '../auth/visibility.js';
import { OpenStreams } from '../http/open-streams.js';
import { EventFilter } from './event-filter.js';
import { sendEvents } from './send-events.js';

@Injectable()
export class WatchService {
  constructor(
    private readonly events: EventFeed,
    private readonly resources: ResourceStore,
    private readonly streams: OpenStreams,
  ) {}

  /** Answers with the events after a revision, or with those from now on. */
  async send(namespace: string, after: string | undefined, reply: FastifyReply): Promise<void> {
    if (after !== undefined && !/^\d{1,15}$/.test(after)) {
      throw new PlatformError('revision_gone', 'That is not a revision of this installation. List again.');
    }
    const signal = this.streams.track(reply);
    const events = await this.events.open(after === undefined ? undefined : Number(after), signal);
    const filter = new EventFilter(this.resources, new Reader(reply.request.principal), namespace);
    await filter.prepare(after === undefined ? 0 : await this.events.revision());
    reply.hijack().raw.setHeader(HEADER.requestId, reply.request.id);
    await sendEvents(reply.raw, reply.request.method === 'HEAD' ? [] : filter.apply(events), signal);
  }
}
