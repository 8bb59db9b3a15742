import { Module } from '@nestjs/common';
import { CrudModule } from '../crud/crud.module.js';
import { NamespaceStore } from './namespace-store.js';
import { NamespacesController } from './namespaces.controller.js';

@Module({
  imports: [CrudModule],
  controllers: [NamespacesController],
  providers: [NamespaceStore],
  exports: [NamespaceStore],
})
export class NamespacesModule {}
