import { type DynamicModule, Module } from '@nestjs/common';
import { ControllerClient } from '../../api/clients/controller-client.js';
import { Replicas } from '../../api/clients/replicas.js';
import { Authenticator } from './auth/authenticator.js';
import { RemoteUsers } from './auth/remote-users.js';
import { roleHeaders } from './auth/role-keys.js';
import { CONFIG, type Config } from './config/config.js';
import { Health } from './health/health.js';
import { ProbesController } from './health/probes.controller.js';
import { CALL_PORT, CONTROL_PORT, type Port, PUBLIC_PORT } from './http/port.js';
import { Log } from './logging/log.js';
import { Metrics } from './metrics/metrics.js';

export interface RoleContext {
  config: Config;
  log: Log;
  health: Health;
  controlPort: Port;
  /** Only the router has these two. */
  publicPort?: Port | undefined;
  callPort?: Port | undefined;
}

/** Provides what every role can inject. */
@Module({})
export class PlatformModule {
  static forRole({ config, log, health, controlPort, publicPort, callPort }: RoleContext): DynamicModule {
    const providers = [
      { provide: CONFIG, useValue: config },
      { provide: Log, useValue: log },
      { provide: Health, useValue: health },
      { provide: CONTROL_PORT, useValue: controlPort },
      { provide: PUBLIC_PORT, useValue: publicPort ?? null },
      { provide: CALL_PORT, useValue: callPort ?? null },
      {
        provide: ControllerClient,
        useValue: new ControllerClient(config.controllerUrl, roleHeaders(config), new Replicas()),
      },
      Metrics,
      RemoteUsers,
      Authenticator,
    ];
    return { module: PlatformModule, global: true, controllers: [ProbesController], providers, exports: providers };
  }
}
