import { expect, test } from '@jest/globals';
import { signTicket, verifyTicket } from './ticket.js';

const claims = { purpose: 'run', name: 'hello', uid: 'u1', instance: 'i1', expires: 1000 } as const;

test('a ticket gives back what was signed, with a nonce of its own', () => {
  const [first, second] = [1, 2].map(() => verifyTicket(signTicket(claims, 'key'), 'key', 999));
  expect(first).toMatchObject(claims);
  expect(first.nonce).not.toBe(second.nonce);
});

test('an expired, altered or foreign ticket is refused', () => {
  const ticket = signTicket(claims, 'key');
  const altered = `${signTicket({ ...claims, name: 'other' }, 'key').split('.')[0]}.${ticket.split('.')[1]}`;
  expect(() => verifyTicket(ticket, 'key', 1001)).toThrow('expired');
  expect(() => verifyTicket(ticket, 'another key', 0)).toThrow('not signed');
  for (const text of [altered, '', '.', `${ticket}.x`])
    expect(() => verifyTicket(text, 'key', 0)).toThrow('not signed');
});
