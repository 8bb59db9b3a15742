import { ApiExcludeEndpoint } from '@nestjs/swagger';
import type { FastifyReply, FastifyRequest } from 'fastify';
import type { WriteResult } from '../../../api/resources/kinds.js';
import { Secret } from '../../../api/resources/secret.js';
import { Collection, CrudController } from '../crud/crud-controller.js';
import type { CrudDescription } from '../crud/crud-operations.js';
import type { WriteOptions, Written } from '../crud/write.js';
import { flag, nameOf } from '../http/parameters.js';
import { SecretStore } from './secret-store.js';
import { SecretTrials } from './secret-trials.js';

const VERIFY = flag(
  'verify',
  'First load each function that uses the secret with the new values, and change nothing if one fails. Default: false.',
);

const SECRETS: CrudDescription<'secret'> = {
  kind: 'secret',
  type: Secret,
  nouns: ['secret', 'secrets'],
  examples: {
    create: { metadata: { name: 'example' }, data: { API_KEY: 'not-a-real-key' } },
    patch: { data: { SIGNING_KEY: 'nor-is-this' } },
  },
  parameters: { write: [VERIFY] },
  errors: ['function_load_failed'],
  // A secret has one version, so there is nothing to list or to go back to.
  more: { versions: [ApiExcludeEndpoint()], rollback: [ApiExcludeEndpoint()] },
};

@Collection(SECRETS)
export class SecretsController extends CrudController(SECRETS) {
  constructor(
    protected readonly store: SecretStore,
    private readonly trials: SecretTrials,
  ) {
    super();
  }

  protected override async write(
    request: FastifyRequest,
    reply: FastifyReply,
    store: (body: unknown, options: WriteOptions) => Promise<Written>,
  ): Promise<WriteResult> {
    // Nothing uses a secret that is being created.
    if (VERIFY.read(request) && request.method !== 'POST') {
      const values = await this.store.valuesAfter(nameOf(request), request.body, request.method === 'PATCH');
      if (values) await this.trials.run(nameOf(request), values);
    }
    return super.write(request, reply, store);
  }
}
