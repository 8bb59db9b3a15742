import { Body, Controller, HttpCode, Post } from '@nestjs/common';
import { INTERNAL_PATH } from '../../../api/protocol/internal.js';
import { Requires } from '../../platform/auth/access.guard.js';
import { SyncBody } from '../../platform/http/sync-body.js';
import { HttpTriggerSet } from '../routes/http-trigger-set.js';

@Controller()
export class SyncController {
  constructor(private readonly triggers: HttpTriggerSet) {}

  @Post(INTERNAL_PATH.sync)
  @Requires('platform:internal')
  @HttpCode(204)
  sync(@Body() { revision }: SyncBody): Promise<void> {
    return this.triggers.reach(revision);
  }
}
