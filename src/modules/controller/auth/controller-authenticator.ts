import { Inject, Injectable } from '@nestjs/common';
import { Authenticator } from '../../platform/auth/authenticator.js';
import { formOf, wrongToken } from '../../platform/auth/bearers.js';
import type { Access } from '../../platform/auth/permissions.js';
import type { Principal, UserPrincipal } from '../../platform/auth/principal.js';
import { TokenDirectory } from '../tokens/token-directory.js';
import { OidcUsers } from './oidc-users.js';
import { Tickets } from './tickets.js';

/** Beside the tokens of its flags, the controller takes stored tokens, JWTs, and the tickets of instances and builds. */
@Injectable()
export class ControllerAuthenticator extends Authenticator {
  @Inject() private readonly tickets!: Tickets;
  @Inject() private readonly stored!: TokenDirectory;
  @Inject() private readonly jwt!: OidcUsers;

  protected override async userOf(bearer: string): Promise<UserPrincipal> {
    const form = formOf(bearer);
    if (!form) throw wrongToken();
    return this[form].identify(bearer);
  }

  protected override instanceOf(bearer: string, access: Access): Principal {
    const ticket = access === 'version:fetch' ? this.tickets.verifyGrant(bearer) : this.tickets.verify(bearer);
    return { type: 'instance', ticket };
  }
}
