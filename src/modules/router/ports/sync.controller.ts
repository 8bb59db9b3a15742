import { Body, Controller, HttpCode, Post } from '@nestjs/common';
import { PlatformError } from '../../../api/errors.js';
import { INTERNAL_PATH } from '../../../api/protocol/internal.js';
import { HttpTriggerSet } from '../routes/http-trigger-set.js';

@Controller()
export class SyncController {
  constructor(private readonly triggers: HttpTriggerSet) {}

  @Post(INTERNAL_PATH.sync)
  @HttpCode(204)
  sync(@Body('revision') revision: unknown): Promise<void> {
    if (/^\d+$/.test(String(revision))) return this.triggers.replica.reach(Number(revision));
    throw PlatformError.invalid({ field: 'revision', message: 'must be a revision of the controller' });
  }
}
