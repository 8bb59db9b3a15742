import { expect, test } from '@jest/globals';
import Fastify from 'fastify';
import { guardRequests } from './access.guard.js';
import { Authenticator } from './authenticator.js';
import { authorize } from './permissions.js';

test('a route that declares no access, or a read that does not say what it shows, cannot be added', () => {
  const fastify = Fastify();
  guardRequests(fastify, new Authenticator({ token: 'right' } as any), (route) => route === '/page');
  fastify.get('/page', () => 'open');
  fastify.get('/declared', { config: { access: 'function:read', shows: 'function' } }, () => 'guarded');
  expect(() => fastify.get('/forgotten', () => 'open')).toThrow('/forgotten needs @Requires() or @Public()');
  expect(() => fastify.get('/bare', { config: { access: 'function:read' } }, () => 'all')).toThrow('what it shows');
});

const instance = (purpose) => ({ type: 'instance', ticket: { purpose } });
const user = (...grants: string[][]) => ({
  type: 'user',
  name: 'ci',
  grants: grants.map(([role, ...namespaces]) => ({ role, namespaces })),
});

test.each<[any, any, string]>([
  [{ type: 'anonymous' }, 'function:read', 'forbidden'],
  [user(['admin', '*']), 'version:fetch', 'unauthorized'],
  [instance('grant'), 'function:read', 'unauthorized'],
  [instance('run'), 'build:upload', 'unauthorized'],
  [user(['admin', 'staging'], ['viewer', '*']), 'token:write', 'forbidden'],
  [user(['deployer']), 'environment:read', 'forbidden'],
])('%j may not %s', (principal, permission, code) => {
  expect(() => authorize(principal, permission)).toThrow(expect.objectContaining({ code }));
});

test('a role in one namespace does not combine with a right to another, and the refusal says what is lacking', () => {
  const principal: any = user(['deployer', 'staging'], ['viewer', '*']);
  authorize(principal, 'function:write', { namespace: () => 'staging' });
  expect(() => authorize(principal, 'function:write', { namespace: () => 'production' })).toThrow(
    '"ci" has the role deployer in "staging" and the role viewer in all namespaces, ' +
      'and this needs the role deployer in "production".',
  );
});
