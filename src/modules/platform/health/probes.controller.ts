import { Controller, Get, Res } from '@nestjs/common';
import type { FastifyReply } from 'fastify';
import { Readable } from 'node:stream';
import { PlatformError } from '../../../api/errors.js';
import { Public, Requires } from '../auth/access.guard.js';
import { Metrics } from '../metrics/metrics.js';
import { Health } from './health.js';

@Controller()
export class ProbesController {
  constructor(
    private readonly health: Health,
    private readonly metrics: Metrics,
  ) {}

  @Get('healthz')
  @Public()
  live(): { status: string } {
    return { status: 'ok' };
  }

  @Get('readyz')
  @Public()
  async ready(): Promise<{ status: string }> {
    const missing = await this.health.missing();
    if (missing.length > 0) throw new PlatformError('unavailable', `Not ready: ${missing.join(', ')}.`);
    return { status: 'ok' };
  }

  @Get('metrics')
  @Requires('metrics:read', 'plain')
  async scrape(@Res() reply: FastifyReply): Promise<void> {
    await reply.type(this.metrics.registry.contentType).send(Readable.from(this.metrics.scrape()));
  }
}
