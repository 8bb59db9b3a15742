import { Module } from '@nestjs/common';
import { Backend, Leadership } from '../backend.js';
import { ProcessBackend } from './process-backend.js';
import { SoleLeadership } from './sole-leadership.js';

@Module({
  providers: [
    { provide: Backend, useClass: ProcessBackend },
    { provide: Leadership, useClass: SoleLeadership },
  ],
  exports: [Backend, Leadership],
})
export class ProcessModule {}
