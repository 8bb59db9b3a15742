import { Body, Controller, HttpCode, Post, Res } from '@nestjs/common';
import type { FastifyReply } from 'fastify';
import { INTERNAL_PATH } from '../../../api/protocol/internal.js';
import { type LookupResult, POOL_PATH } from '../../../api/protocol/pool.js';
import { Catalog } from '../catalog/catalog.js';
import { GenericPoolManager } from '../generic-pool-manager.js';
import { lookupRequest, syncRevision } from './requests.js';

@Controller()
export class LookupController {
  constructor(
    private readonly manager: GenericPoolManager,
    private readonly catalog: Catalog,
  ) {}

  @Post(POOL_PATH.lookup)
  @HttpCode(200)
  lookup(@Body() body: unknown, @Res({ passthrough: true }) { raw }: FastifyReply): Promise<LookupResult> {
    const hangUp = new AbortController();
    raw.once('close', () => {
      if (!raw.writableEnded) hangUp.abort();
    });
    return this.manager.lookup(lookupRequest(body), hangUp.signal);
  }

  @Post(INTERNAL_PATH.sync)
  @HttpCode(204)
  sync(@Body() body: unknown): Promise<void> {
    return this.catalog.replica.reach(syncRevision(body));
  }
}
