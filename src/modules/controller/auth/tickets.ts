import { Inject, Injectable } from '@nestjs/common';
import { hasCode, PlatformError } from '../../../api/errors.js';
import { PREPARING_MS, TREE_WAIT_MS } from '../../../api/protocol/runtime.js';
import { isSignedWith, signTicket, type Ticket, verifyTicket } from '../../../api/protocol/ticket.js';
import { idOf } from '../../../api/resources/identity.js';
import { acceptedTicketKeys } from '../../platform/auth/role-keys.js';
import { CONFIG, type Config } from '../../platform/config/config.js';

/** This is far more than are unexpired at once. Past it the oldest is forgotten, rather than a cold start refused. */
const MAX_REMEMBERED = 100_000;
const GRANT_MS = TREE_WAIT_MS + PREPARING_MS;

/** Grants have a key of their own, as a controller of an earlier release would redeem a grant as a build's ticket. */
const grantKey = (ticketKey: string): string => `grant:${ticketKey}`;

const keyOf = (text: string, keys: string[]): string => keys.find((key) => isSignedWith(text, key)) ?? keys[0] ?? '';

/** Lets each ticket be used once at this controller. It is kept in memory, since a cold call waits for no write. */
@Injectable()
export class Tickets {
  /** This maps each used nonce to its expiry, in the order of use. */
  private readonly used = new Map<string, number>();
  private readonly keys: string[];

  constructor(@Inject(CONFIG) config: Config) {
    this.keys = acceptedTicketKeys(config);
  }

  verify(text: string): Ticket {
    return verifyTicket(text, keyOf(text, this.keys));
  }

  /** Runs `work` unless the ticket has been used. If the store fails the work, the ticket can be tried again. */
  async spend<T>(ticket: Ticket, work: () => Promise<T>): Promise<T> {
    if (this.used.has(ticket.nonce)) throw new PlatformError('unauthorized', 'The ticket has been used.');
    this.forgetOld();
    this.used.set(ticket.nonce, ticket.expires);
    try {
      return await work();
    } catch (error) {
      if (hasCode(error, 'store_unavailable')) this.used.delete(ticket.nonce);
      throw error;
    }
  }

  /**
   * Signs what an instance shows from now on. It is good for many uses, since a download may have to be repeated.
   * Its key follows the ticket's, so that every controller that would have taken the ticket takes the grant.
   */
  grant(text: string): string {
    const ticket = this.verify(text);
    const { uid, instance } = ticket;
    return signTicket(
      { ...idOf(ticket), uid, instance, purpose: 'grant', expires: Date.now() + GRANT_MS },
      grantKey(keyOf(text, this.keys)),
    );
  }

  verifyGrant(text: string): Ticket {
    return verifyTicket(text, keyOf(text, this.keys.map(grantKey)));
  }

  private forgetOld(): void {
    const now = Date.now();
    for (const [nonce, expires] of this.used) {
      if (expires >= now && this.used.size < MAX_REMEMBERED) return;
      this.used.delete(nonce);
    }
  }
}
