import { Body, Controller, HttpCode, Post } from '@nestjs/common';
import { ApiExtraModels, ApiTags } from '@nestjs/swagger';
import { type Kind, KIND_NAMES, namespaceFor, type View } from '../../../api/resources/kinds.js';
import { Field } from '../../../api/validation/field.js';
import { anyObject, oneOf } from '../../../api/validation/rules.js';
import { Caller, Requires } from '../../platform/auth/access.guard.js';
import type { Principal } from '../../platform/auth/principal.js';
import { oneNamespace } from '../../platform/http/requested-namespace.js';
import { InNamespace } from '../../platform/http/resource-id.js';
import { Reader, visible } from '../auth/visibility.js';
import { Documented } from '../openapi/operation.js';
import { KindStores } from '../crud/kind-stores.js';

class Validation {
  @Field(oneOf(KIND_NAMES), 'What the resource is.') kind!: Kind;
  @Field(anyObject, 'As it would be sent to create it. A function needs no code.') resource!: object;
}

const example = { kind: 'function', resource: { metadata: { name: 'greet' }, environment: { name: 'node' } } };

@Controller('v1/validate')
@ApiTags('Platform')
@ApiExtraModels(Validation)
export class ValidateController {
  constructor(private readonly stores: KindStores) {}

  @Post()
  @HttpCode(200)
  @Requires('resources:read', 'by-handler')
  @Documented({
    id: 'validate',
    summary: 'Check a resource without storing it',
    description: 'Checks the fields as a write does. References and conflicts are not checked.',
    body: { type: Validation, example },
    answer: {
      description: 'The resource with its defaults, without code or secret values.',
      schema: anyObject.schema,
    },
    errors: ['payload_too_large'],
  })
  validate(
    @InNamespace() namespace: string,
    @Body() { kind, resource }: Validation,
    @Caller() caller: Principal,
  ): object {
    const preview = this.stores.of(kind)?.preview(oneNamespace(namespaceFor(kind, namespace)), resource) ?? {};
    const reader = new Reader(caller);
    // The answer holds only what was sent, and `apply` needs all of it to tell what has changed.
    if (reader.deploys(namespace)) return preview;
    return visible(kind, preview as View<Kind>, reader) ?? { metadata: (preview as View<Kind>).metadata };
  }
}
