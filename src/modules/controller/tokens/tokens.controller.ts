import { Token } from '../../../api/resources/token.js';
import { Field } from '../../../api/validation/field.js';
import { anyText } from '../../../api/validation/rules.js';
import { CrudController } from '../crud/crud-controller.js';
import { WriteResultSchema } from '../openapi/schemas.js';
import { TokenStore } from './token-store.js';

class CreatedToken extends WriteResultSchema {
  @Field(anyText, 'The bearer token. Only its hash is stored, so it is never shown again.') token!: string;
}

export class TokensController extends CrudController({
  kind: 'token',
  type: Token,
  service: TokenStore,
  examples: {
    create: { metadata: { name: 'ci' }, role: 'deployer', namespaces: ['default'] },
    patch: { role: 'viewer' },
  },
  created: CreatedToken,
  unversioned: true,
}) {}
