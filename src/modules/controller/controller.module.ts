import { Module } from '@nestjs/common';
import { DiscoveryModule } from '@nestjs/core';
import { ScheduleModule } from '@nestjs/schedule';
import path from 'node:path';
import { CONFIG, type Config } from '../platform/config/config.js';
import { StorageModule } from '../storage/storage.module.js';
import { CanariesController } from './canaries/canaries.controller.js';
import { CanaryRunner } from './canaries/canary-runner.js';
import { CanaryStore } from './canaries/canary-store.js';
import { KindStores } from './crud/kind-stores.js';
import { LocalRoles } from './crud/local-roles.js';
import { ValidateController } from './crud/validate.controller.js';
import { EnvironmentStore } from './environments/environment-store.js';
import { EnvironmentsController } from './environments/environments.controller.js';
import { Cascade } from './functions/cascade.js';
import { Uploads } from './functions/code/uploads.js';
import { FunctionStore } from './functions/function-store.js';
import { FunctionsController } from './functions/functions.controller.js';
import { BuildLogs } from './functions/steps/build-logs.js';
import { GrantsController } from './functions/packs/grants.controller.js';
import { PackStore } from './functions/packs/pack-store.js';
import { Redeemer } from './functions/steps/redeemer.js';
import { StepsController } from './functions/steps/steps.controller.js';
import { Steps } from './functions/steps/steps.js';
import { Tickets } from './functions/steps/tickets.js';
import { HttpTriggerStore } from './http-triggers/http-trigger-store.js';
import { HttpTriggersController } from './http-triggers/http-triggers.controller.js';
import { OpenStreams } from './http/streams.js';
import { InfoController } from './info/info.controller.js';
import { Invoker } from './relay/invoker.js';
import { ObservationsController } from './relay/observations.controller.js';
import { Relay } from './relay/relay.js';
import { SecretCipher } from './secrets/secret-cipher.js';
import { readSecretKey } from './secrets/secret-key.js';
import { SecretStore } from './secrets/secret-store.js';
import { SecretTrials } from './secrets/secret-trials.js';
import { SecretsController } from './secrets/secrets.controller.js';
import { TimeTriggerStore } from './time-triggers/time-trigger-store.js';
import { TimeTriggersController } from './time-triggers/time-triggers.controller.js';
import { TimerCaller } from './time-triggers/timer-caller.js';
import { TimerRuns } from './time-triggers/timer-runs.js';
import { TimerScheduler } from './time-triggers/timer-scheduler.js';
import { KindMirrors } from './upkeep/kind-mirrors.js';
import { StoreSetup } from './upkeep/store-setup.js';
import { Sweeper } from './upkeep/sweeper.js';
import { WatchController } from './watch/watch.controller.js';

async function openCipher({ secretKeyFile, dataDir }: Config): Promise<SecretCipher> {
  return new SecretCipher(await readSecretKey(secretKeyFile ?? path.join(dataDir, 'secret.key')));
}

@Module({
  imports: [StorageModule, DiscoveryModule, ScheduleModule.forRoot()],
  // The OpenAPI document keeps this order, in which its examples can be tried.
  controllers: [
    FunctionsController,
    HttpTriggersController,
    TimeTriggersController,
    CanariesController,
    EnvironmentsController,
    SecretsController,
    ObservationsController,
    InfoController,
    ValidateController,
    WatchController,
    StepsController,
    GrantsController,
  ],
  providers: [
    FunctionStore,
    HttpTriggerStore,
    EnvironmentStore,
    SecretStore,
    SecretTrials,
    { provide: SecretCipher, useFactory: openCipher, inject: [CONFIG] },
    KindStores,
    Cascade,
    Uploads,
    Steps,
    Tickets,
    Redeemer,
    PackStore,
    BuildLogs,
    Relay,
    Invoker,
    LocalRoles,
    OpenStreams,
    StoreSetup,
    Sweeper,
    KindMirrors,
    TimeTriggerStore,
    TimerScheduler,
    TimerRuns,
    TimerCaller,
    CanaryStore,
    CanaryRunner,
  ],
})
export class ControllerModule {}
