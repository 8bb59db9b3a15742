import { Injectable } from '@nestjs/common';
import type { FastifyReply } from 'fastify';
import { PlatformError } from '../../../api/errors.js';
import { HEADER } from '../../../api/headers.js';
import { includesNamespace } from '../../../api/resources/identity.js';
import { type WatchEvent, KINDS } from '../../../api/resources/kinds.js';
import { EventFeed } from '../../storage/resources/event-feed.js';
import { OpenStreams } from '../http/open-streams.js';
import { sendEvents } from './send-events.js';

@Injectable()
export class WatchService {
  constructor(
    private readonly events: EventFeed,
    private readonly streams: OpenStreams,
  ) {}

  /** Answers with the events after a revision, or with those from now on. */
  async send(namespace: string, after: string | undefined, reply: FastifyReply): Promise<void> {
    if (after !== undefined && !/^\d{1,15}$/.test(after)) {
      throw new PlatformError('revision_gone', 'That is not a revision of this installation. List again.');
    }
    const signal = this.streams.track(reply.raw);
    const events = await this.events.open(after === undefined ? undefined : Number(after), signal);
    reply.hijack().raw.setHeader(HEADER.requestId, reply.request.id);
    await sendEvents(reply.raw, reply.request.method === 'HEAD' ? [] : eventsIn(namespace, events), signal);
  }
}

async function* eventsIn(namespace: string, events: AsyncIterable<WatchEvent>): AsyncGenerator<WatchEvent> {
  for await (const event of events) {
    if (KINDS[event.kind].isShared ?? includesNamespace([namespace], event.namespace)) yield event;
  }
}
