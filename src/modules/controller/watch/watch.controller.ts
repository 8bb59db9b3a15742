import { Controller, Get, Req, Res } from '@nestjs/common';
import { ApiExcludeEndpoint, ApiHeader, ApiTags } from '@nestjs/swagger';
import type { FastifyReply, FastifyRequest } from 'fastify';
import { PlatformError } from '../../../api/errors.js';
import { HEADER } from '../../../api/headers.js';
import { INTERNAL_PATH } from '../../../api/protocol/internal.js';
import { EventFeed } from '../../storage/resources/event-feed.js';
import { word } from '../http/parameters.js';
import { OpenStreams } from '../http/streams.js';
import { Documented } from '../openapi/operation.js';
import { sendEvents } from './send-events.js';

const REVISION = word('revision', 'From `X-Fission-Revision`, or the id of an event. Without it, from now on.');

@Controller()
@ApiTags('Platform')
export class WatchController {
  constructor(
    private readonly events: EventFeed,
    private readonly streams: OpenStreams,
  ) {}

  @Get('v1/watch')
  @Documented(
    {
      id: 'watch',
      summary: 'Follow all changes',
      description:
        'Server-sent events, in order and without end. Each has its revision as `id`, and a `WatchEvent` as `data`. ' +
        'After a 410, list again and watch from the revision of the list.',
      answer: { description: 'The stream.', content: { 'text/event-stream': { schema: { type: 'string' } } } },
      errors: ['revision_gone', 'too_many_requests'],
    },
    REVISION.documented,
    ApiHeader({ name: 'Last-Event-ID', required: false, description: 'Wins over `revision`, for reconnecting.' }),
  )
  async watch(@Req() request: FastifyRequest, @Res() reply: FastifyReply): Promise<void> {
    const after = request.headers['last-event-id']?.toString() ?? REVISION.read(request);
    if (after !== undefined && !/^\d{1,15}$/.test(after)) {
      throw new PlatformError('revision_gone', 'That is not a revision of this installation. List again.');
    }
    const signal = this.streams.track(reply.raw);
    const events = await this.events.open(after === undefined ? undefined : Number(after), signal);
    reply.hijack().raw.setHeader(HEADER.requestId, request.id);
    await sendEvents(reply.raw, request.method === 'HEAD' ? [] : events, signal);
  }

  @Get(INTERNAL_PATH.revision)
  @ApiExcludeEndpoint()
  async revision(): Promise<{ revision: string }> {
    return { revision: String(await this.events.revision()) };
  }
}
