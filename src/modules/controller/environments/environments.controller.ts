import { Body, HttpCode, Post, Query } from '@nestjs/common';
import { Environment } from '../../../api/resources/environment.js';
import type { ResourceId } from '../../../api/resources/identity.js';
import { Field } from '../../../api/validation/field.js';
import { boolean } from '../../../api/validation/rules.js';
import { Caller, Requires } from '../../platform/auth/access.guard.js';
import type { Principal } from '../../platform/auth/principal.js';
import { Id } from '../../platform/http/resource-id.js';
import { CrudController } from '../crud/crud-controller.js';
import { ChangeQuery } from '../crud/queries.js';
import { Documented, EXAMPLE_ENVIRONMENT } from '../openapi/operation.js';
import { EnvironmentStore } from './environment-store.js';

class Comparison {
  @Field(boolean, 'Whether a PUT of the body would keep every setting.') same!: boolean;
}

const example = { metadata: { name: EXAMPLE_ENVIRONMENT }, runtime: 'node', pool: { min: 1 } } as const;

export class EnvironmentsController extends CrudController({
  kind: 'environment',
  type: Environment,
  service: EnvironmentStore,
  examples: {
    create: example,
    patch: { env: { TZ: 'UTC' } },
  },
}) {
  @Post(':name/compare')
  @HttpCode(200)
  @Requires('environment:compare')
  @Documented({
    id: 'compareEnvironment',
    summary: 'Tell whether the environment is as described',
    name: EXAMPLE_ENVIRONMENT,
    description: 'It is for a deployer, who cannot read the variables. `metadata` and `namespaces` are not compared.',
    body: { type: Environment, example },
    answer: { type: Comparison, description: 'It does not say what differs.' },
    errors: ['not_found', 'payload_too_large'],
  })
  async compare(
    @Id('environment') id: ResourceId,
    @Body() body: unknown,
    @Query() _query: ChangeQuery,
    @Caller() caller: Principal,
  ): Promise<Comparison> {
    await this.known.require('environment', id, caller, 'deployer');
    return { same: await this.service.isAsDescribed(id, body) };
  }
}
