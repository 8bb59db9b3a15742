import { Controller, Get, Res } from '@nestjs/common';
import { ApiExcludeController } from '@nestjs/swagger';
import type { FastifyReply } from 'fastify';
import { HEADER } from '../../api/headers.js';
import { COLLECTIONS } from '../../api/resources/kinds.js';
import { EventFeed } from '../storage/resources/event-feed.js';

/** The other roles list these kinds, which cannot be created yet. */
@Controller()
@ApiExcludeController()
export class EmptyCollectionsController {
  constructor(private readonly events: EventFeed) {}

  @Get([COLLECTIONS.timetrigger, COLLECTIONS.canary])
  async list(@Res() reply: FastifyReply): Promise<void> {
    await reply.header(HEADER.revision, await this.events.revision()).send([]);
  }
}
