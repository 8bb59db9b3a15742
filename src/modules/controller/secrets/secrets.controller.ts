import { ApiExcludeEndpoint } from '@nestjs/swagger';
import { Secret } from '../../../api/resources/secret.js';
import { Collection, CrudController } from '../crud/crud-controller.js';
import type { CrudDescription } from '../crud/crud-operations.js';
import { SecretStore } from './secret-store.js';

const SECRETS: CrudDescription<'secret'> = {
  kind: 'secret',
  type: Secret,
  nouns: ['secret', 'secrets'],
  examples: {
    create: { metadata: { name: 'example' }, data: { API_KEY: 'not-a-real-key' } },
    patch: { data: { SIGNING_KEY: 'nor-is-this' } },
  },
  // A secret has one version, so there is nothing to list or to go back to.
  more: { versions: [ApiExcludeEndpoint()], rollback: [ApiExcludeEndpoint()] },
};

@Collection(SECRETS)
export class SecretsController extends CrudController(SECRETS) {
  constructor(protected readonly store: SecretStore) {
    super();
  }
}
