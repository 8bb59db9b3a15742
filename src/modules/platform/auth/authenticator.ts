import { Inject, Injectable } from '@nestjs/common';
import { hash, timingSafeEqual } from 'node:crypto';
import type { IncomingHttpHeaders } from 'node:http';
import { PlatformError } from '../../../api/errors.js';
import { CONFIG, type Config } from '../config/config.js';
import { isLoopback } from '../http/addresses.js';
import { type Access, needsTicket } from './permissions.js';
import { LOCAL_USER, type Principal, ROOT_USER, type UserPrincipal } from './principal.js';
import { RemoteUsers } from './remote-users.js';
import { ROLE_TOKEN_HEADER, roleTokenOf } from './role-keys.js';

type Secrets = Pick<Config, 'token' | 'roleToken' | 'previousRoleToken' | 'metricsToken'>;

const digest = (text: string): Buffer => hash('sha256', text, 'buffer');

/** Tells who makes a request on a control port, from its head alone. */
@Injectable()
export class Authenticator {
  @Inject() private readonly remote!: RemoteUsers;
  /** These are the digests of the tokens that flags give. The first match wins. */
  private readonly configured: [Buffer, Principal][];
  private readonly ownRoleToken: Buffer | undefined;

  constructor(@Inject(CONFIG) config: Secrets) {
    const roleToken = roleTokenOf(config);
    const tokens: [string | undefined, Principal][] = [
      [config.token, ROOT_USER],
      [roleToken, { type: 'platform' }],
      [config.previousRoleToken, { type: 'platform' }],
      [config.metricsToken, { type: 'scraper' }],
    ];
    this.configured = tokens.flatMap(([token, principal]) => (token === undefined ? [] : [[digest(token), principal]]));
    this.ownRoleToken = roleToken === undefined ? undefined : digest(roleToken);
  }

  /** Rejects if the route needs a credential, and the request has none or a wrong one. */
  async authenticate(headers: IncomingHttpHeaders, access: Access): Promise<Principal> {
    if (!this.ownRoleToken) checkLocal(headers);
    if (access === 'public') return { type: 'anonymous' };
    const bearer = /^bearer +(\S+)$/i.exec(headers.authorization ?? '')?.[1];
    if (this.instanceOf && needsTicket(access)) return this.instanceOf(bearer ?? '', access);
    if (!this.ownRoleToken) return LOCAL_USER;

    const given = digest(bearer ?? '');
    const known = this.configured.find(([token]) => timingSafeEqual(given, token));
    if (known) return known[1];
    const second = headers[ROLE_TOKEN_HEADER];
    if (typeof second === 'string' && timingSafeEqual(digest(second), this.ownRoleToken)) return { type: 'platform' };
    try {
      if (bearer !== undefined) return await this.userOf(bearer);
      throw new PlatformError('unauthorized', 'Send the token as "Authorization: Bearer TOKEN".');
    } catch (error) {
      if (error instanceof PlatformError && error.status === 401) error.headers['www-authenticate'] = 'Bearer';
      throw error;
    }
  }

  /** Finds the holder of a token that no flag gives. Only a controller knows that, so the other roles ask one. */
  protected userOf(bearer: string): Promise<UserPrincipal> {
    return this.remote.identify(bearer);
  }

  /** A role that serves instances checks their tickets here. */
  protected instanceOf?(bearer: string, access: Access): Principal;
}

/** Without a token, a web page must not reach the API: not across origins, and not by rebinding its own name. */
function checkLocal({ host = '', origin }: IncomingHttpHeaders): void {
  if (!isLoopback(host.replace(/:\d+$/, ''))) {
    throw new PlatformError('forbidden', `Without --token, only a loopback Host is served, not "${host}".`);
  }
  if (origin !== undefined && origin !== `http://${host}`) {
    throw new PlatformError('forbidden', `Without --token, requests from the origin "${origin}" are refused.`);
  }
}
