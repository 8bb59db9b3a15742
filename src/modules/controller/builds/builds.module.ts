import { Module } from '@nestjs/common';
import { AuthModule } from '../auth/auth.module.js';
import { UploadsModule } from '../uploads/uploads.module.js';
import { BuildCaches } from './build-caches.js';
import { BuildLogs } from './build-logs.js';
import { BuildsController } from './builds.controller.js';
import { BuildsService } from './builds.service.js';

@Module({
  imports: [AuthModule, UploadsModule],
  controllers: [BuildsController],
  providers: [BuildCaches, BuildsService, BuildLogs],
  exports: [BuildsService],
})
export class BuildsModule {}
