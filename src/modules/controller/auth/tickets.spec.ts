import { expect, test } from '@jest/globals';
import { PlatformError } from '../../../api/errors.js';
import { signTicket, verifyTicket } from '../../../api/protocol/ticket.js';
import { ticketKey } from '../../platform/auth/role-keys.js';
import { Tickets } from './tickets.js';

const config: any = { token: 'key' };

test('a ticket that the store failed can be tried again, and one that is in use cannot', async () => {
  const tickets = new Tickets(config);
  const ticket = signTicket(
    { purpose: 'run', name: 'a', uid: 'u', instance: 'i', expires: Date.now() + 60_000 },
    ticketKey(config),
  );
  const spend = (work) => tickets.spend(tickets.verify(ticket), work);

  await expect(spend(() => Promise.reject(new PlatformError('store_unavailable', 'down')))).rejects.toThrow('down');
  const first = spend(async () => 'a');
  await expect(spend(async () => 'twice')).rejects.toThrow('has been used');
  expect(await first).toBe('a');
});

test('during an upgrade, a ticket of the last release gives a grant that its controllers take too', () => {
  const ticket = signTicket({ purpose: 'run', expires: Date.now() + 60_000 } as any, 'key');
  expect(() => new Tickets(config).verify(ticket)).toThrow('not signed');
  const tickets = new Tickets({ ...config, previousRoleToken: 'key' });
  const grant = tickets.grant(ticket);
  expect([tickets.verifyGrant(grant).purpose, verifyTicket(grant, 'grant:key').purpose]).toEqual(['grant', 'grant']);
});
