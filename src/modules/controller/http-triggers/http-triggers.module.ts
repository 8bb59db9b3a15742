import { Module } from '@nestjs/common';
import { SecretsModule } from '../secrets/secrets.module.js';
import { ApiKeysController } from './api-keys.controller.js';
import { ApiKeysService } from './api-keys.service.js';
import { HttpTriggerStore } from './http-trigger-store.js';
import { HttpTriggersController } from './http-triggers.controller.js';

@Module({
  imports: [SecretsModule],
  controllers: [HttpTriggersController, ApiKeysController],
  providers: [HttpTriggerStore, ApiKeysService],
})
export class HttpTriggersModule {}
