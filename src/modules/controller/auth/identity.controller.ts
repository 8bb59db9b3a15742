import { Controller, Get, Inject } from '@nestjs/common';
import { ApiSchema, ApiTags } from '@nestjs/swagger';
import { type Grant, type Identity, type Login, ROLE_NAMES, type RoleName } from '../../../api/resources/access.js';
import { ALL_NAMESPACES } from '../../../api/resources/identity.js';
import { Field } from '../../../api/validation/field.js';
import { namespaceOrAll } from '../../../api/validation/names.js';
import { anyText, boolean, listOf, object, oneOf } from '../../../api/validation/rules.js';
import { Caller, Public, Requires } from '../../platform/auth/access.guard.js';
import { grantsOf, nameOf, type Principal } from '../../platform/auth/principal.js';
import { CONFIG, type Config } from '../../platform/config/config.js';
import { Documented } from '../openapi/operation.js';

@ApiSchema({ name: 'Grant' })
class GrantSchema implements Grant {
  @Field(oneOf(ROLE_NAMES), 'What it allows.') role!: RoleName;
  @Field(listOf(namespaceOrAll), 'Where it allows that.') namespaces!: string[];
}

@ApiSchema({ name: 'Identity' })
class IdentitySchema implements Identity {
  @Field(anyText, 'The token or user, as `metadata.createdBy` shows it.') name!: string;
  @Field(oneOf(ROLE_NAMES), 'The highest role in `grants`.') role!: RoleName;
  @Field(listOf(namespaceOrAll), 'All namespaces in `grants`.') namespaces!: string[];
  @Field(listOf(object(GrantSchema)), 'Each role with its namespaces. A token has one.') grants!: Grant[];
}

class OidcClient {
  @Field(anyText, 'The provider, whose discovery document is below this URL.') issuer!: string;
  @Field(anyText, 'The public client to log in with. A JWT must have it as its audience.') clientId!: string;
  @Field(anyText, 'The scopes to ask for.') scope!: string;
}

@ApiSchema({ name: 'Login' })
class LoginSchema implements Login {
  @Field(boolean, 'Whether the API needs a credential at all.') required!: boolean;
  @Field(object(OidcClient), 'Where users log in, if there is a provider.', { optional: true }) oidc?: OidcClient;
}

@Controller('v1')
@ApiTags('Platform')
export class IdentityController {
  constructor(@Inject(CONFIG) private readonly config: Config) {}

  @Get('whoami')
  @Requires('installation:read', 'plain')
  @Documented({
    id: 'whoami',
    summary: 'Describe the credential of this request',
    answer: { type: IdentitySchema, description: 'Its name and rights.' },
  })
  whoami(@Caller() principal: Principal): Identity {
    const grants = grantsOf(principal);
    const all = new Set(grants.flatMap(({ namespaces }) => namespaces));
    return {
      name: nameOf(principal),
      role: ROLE_NAMES.findLast((role) => grants.some((grant) => grant.role === role)) ?? 'viewer',
      namespaces: all.has(ALL_NAMESPACES) ? [ALL_NAMESPACES] : [...all],
      grants,
    };
  }

  @Get('login')
  @Public()
  @Documented({
    id: 'getLogin',
    summary: 'Tell how to log in',
    answer: { type: LoginSchema, description: 'What a client needs before it has a credential.' },
    isPublic: true,
  })
  login(): Login {
    const { token, oidcIssuer: issuer, oidcClientId: clientId = '', oidcScope: scope } = this.config;
    return { required: token !== undefined, ...(issuer !== undefined && { oidc: { issuer, clientId, scope } }) };
  }
}
