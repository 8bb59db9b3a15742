import { expect, test } from '@jest/globals';
import { claimValues } from './oidc-users.js';

test.each<[string, object, unknown[]]>([
  ['groups', { groups: 'one' }, ['one']],
  ['realm_access.roles', { realm_access: { roles: ['a', 'b'] } }, ['a', 'b']],
  ['https://example.com/roles', { 'https://example.com/roles': ['a'] }, ['a']],
  ['realm_access.roles', { realm_access: null }, []],
  ['email', { email: 'operator@example.com', email_verified: true }, ['operator@example.com']],
  ['email', { email: 'operator@example.com', email_verified: false }, []],
])('the claim %s of %j holds %j', (name, claims, values) => {
  expect(claimValues(claims as any, name)).toEqual(values);
});
