import { Inject, Injectable } from '@nestjs/common';
import { hasCode, PlatformError } from '../../../../api/errors.js';
import type { VersionRef } from '../../../../api/protocol/pool.js';
import { PREPARING_MS, TREE_WAIT_MS } from '../../../../api/protocol/runtime.js';
import { signTicket, type Ticket, verifyTicket } from '../../../../api/protocol/ticket.js';
import { CONFIG, type Config } from '../../../platform/config/config.js';

/** Far more than are unexpired at once. Past it the oldest is forgotten, rather than a cold start refused. */
const MAX_REMEMBERED = 100_000;
const GRANT_MS = TREE_WAIT_MS + PREPARING_MS;

export const bearerOf = (authorization = ''): string => authorization.replace(/^bearer +/i, '');

/** Lets each ticket be used once at this controller. It is kept in memory, since a cold call waits for no write. */
@Injectable()
export class Tickets {
  /** When each used nonce expires, in the order of use. */
  private readonly used = new Map<string, number>();

  constructor(@Inject(CONFIG) private readonly config: Pick<Config, 'token'>) {}

  /** Runs `work` for a good ticket. If the store fails it, the ticket can be tried again. */
  async spend<T>(text: string, accepts: (ticket: Ticket) => boolean, work: (ticket: Ticket) => Promise<T>): Promise<T> {
    const ticket = verifyTicket(text, this.config.token);
    if (!accepts(ticket)) throw new PlatformError('unauthorized', 'The ticket is for another instance or purpose.');
    if (this.used.has(ticket.nonce)) throw new PlatformError('unauthorized', 'The ticket has been used.');
    this.forgetOld();
    this.used.set(ticket.nonce, ticket.expires);
    try {
      return await work(ticket);
    } catch (error) {
      if (hasCode(error, 'store_unavailable')) this.used.delete(ticket.nonce);
      throw error;
    }
  }

  /** Signs what an instance shows from now on. It is good for many uses, since a download may have to be repeated. */
  grant({ name, uid, instance }: Ticket): string {
    return signTicket({ name, uid, instance, purpose: 'grant', expires: Date.now() + GRANT_MS }, this.grantKey);
  }

  /** The version that a grant is for. */
  granted(authorization: string | undefined): VersionRef {
    return verifyTicket(bearerOf(authorization), this.grantKey);
  }

  /** It is not the key of tickets, as a controller of an earlier release would redeem a grant as a build's ticket. */
  private get grantKey(): string {
    return `grant:${this.config.token ?? ''}`;
  }

  private forgetOld(): void {
    const now = Date.now();
    for (const [nonce, expires] of this.used) {
      if (expires >= now && this.used.size < MAX_REMEMBERED) return;
      this.used.delete(nonce);
    }
  }
}
