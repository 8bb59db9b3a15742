import { expect, test } from '@jest/globals';
import { readSettings } from './read-settings.js';

const OIDC = ['--oidc-issuer=https://id.example.com/', '--oidc-client-id=fission'];
const rolesOf = (roles: string) => readSettings(['--token=t', ...OIDC, `--oidc-roles=${roles}`], {}).oidcRoles;

test.each([
  [['--role-token=r'], '--role-token needs --token,'],
  [['controller', '--metrics-token=m'], '--metrics-token needs --token,'],
  [['router', '--metrics-token=m'], '--metrics-token needs --token or --role-token'],
  [[...OIDC, '--oidc-roles=a=admin:*'], '--oidc-issuer needs --token'],
  [['--token=t', ...OIDC], 'OIDC also needs --oidc-roles'],
  [['--token=t', '--oidc-issuer=http://id.example.com'], 'must be an https:// URL'],
  [['--token=t', '--metrics-token=t'], '--metrics-token must differ'],
  [['--token=t', '--role-token=t'], '--role-token must differ'],
])('%j is refused', (args, problem) => {
  expect(() => readSettings(args, {})).toThrow(problem);
});

test('a role token is enough for a router and a pool manager to listen on any address', () => {
  expect(readSettings(['router', 'poolmgr', '--role-token=r', '--host=::'], {}).host).toBe('::');
});

test('a claim value may be the name of an LDAP group, or hold spaces and colons', () => {
  expect(rolesOf('cn=ops,ou=groups,dc=example=admin:*, acme:Web Team=deployer:staging+test,')).toEqual([
    { value: 'cn=ops,ou=groups,dc=example', role: 'admin', namespaces: ['*'] },
    { value: 'acme:Web Team', role: 'deployer', namespaces: ['staging', 'test'] },
  ]);
});

test.each([
  'ops',
  'ops=admin',
  'ops=owner:*',
  'ops=admin:Staging',
  'ops=owner:*,dev=viewer:test',
  'ops=admin,dev=viewer:test',
  'dev=viewer:test,staging,ops=admin:*',
  'dev=viewer:test,staging',
])('the roles %j are refused', (roles) => {
  expect(() => rolesOf(roles)).toThrow('--oidc-roles must list entries like');
});
