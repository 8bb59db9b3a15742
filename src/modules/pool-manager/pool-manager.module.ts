import { type DynamicModule, Module, type Type } from '@nestjs/common';
import { ScheduleModule } from '@nestjs/schedule';
import { CORE_PROVIDERS } from './core-providers.js';
import { Gateway } from './http/gateway.js';
import { LookupController } from './http/lookup.controller.js';
import { ObservationsController } from './http/observations.controller.js';
import { OrdersController } from './http/orders.controller.js';
import { InstanceProbe } from './instances/instance-probe.js';
import { Lifecycle } from './lifecycle.js';
import { LogStreams } from './logs/log-streams.js';
import { RouterStream } from './routers/router-stream.js';

@Module({
  imports: [ScheduleModule.forRoot()],
  controllers: [LookupController, ObservationsController, OrdersController],
  providers: [...CORE_PROVIDERS, InstanceProbe, RouterStream, LogStreams, Lifecycle, Gateway],
})
export class PoolManagerModule {
  /** `backend` is a module that exports `Backend` and `Leadership`. */
  static on(backend: Type): DynamicModule {
    return { module: PoolManagerModule, imports: [backend] };
  }
}
