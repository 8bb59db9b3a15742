import { Module } from '@nestjs/common';
import { EnvironmentsModule } from '../environments/environments.module.js';
import { NamespacesModule } from '../namespaces/namespaces.module.js';
import { SecretsModule } from '../secrets/secrets.module.js';
import { UploadsModule } from '../uploads/uploads.module.js';
import { StoreSetup } from './store-setup.js';
import { Sweeper } from './sweeper.js';

@Module({
  imports: [EnvironmentsModule, NamespacesModule, SecretsModule, UploadsModule],
  providers: [StoreSetup, Sweeper],
  exports: [StoreSetup],
})
export class UpkeepModule {}
