import { Namespace } from '../../../api/resources/namespace.js';
import { CrudController } from '../crud/crud-controller.js';
import { NamespaceStore } from './namespace-store.js';

export class NamespacesController extends CrudController({
  kind: 'namespace',
  type: Namespace,
  service: NamespaceStore,
  examples: {
    create: { metadata: { name: 'staging' } },
    patch: { quota: { functions: 50, instances: 20 } },
  },
  errors: ['host_conflict'],
}) {}
