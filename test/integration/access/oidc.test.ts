import { afterAll, beforeAll, beforeEach, expect, test } from '@jest/globals';
import { OidcProvider } from '../../support/oidc.js';
import { expectProblem, Platform, send } from '../../support/platform.js';
import { openWatch } from '../../support/api.js';
import { eventually } from '../../support/wait.mjs';
import { LoneController } from '../controller/lone-controller.js';

const ROLES = 'operators=admin:*,developers=deployer:staging,support=viewer:staging+production';
const controller = new LoneController();
let provider: OidcProvider;

beforeAll(async () => {
  provider = await OidcProvider.create({ groups: { 'on-call': ['developers', 'support'] } });
  await provider.stop();
  await controller.prepare({ token: 'root', ...provider.flags(ROLES) });
  await controller.bundle.start();
  controller.target.token = 'root';
  for (const name of ['staging', 'production']) await controller.api('POST', '/v1/namespaces', { metadata: { name } });
});
beforeEach(() => provider.start());
afterAll(() => Promise.all([controller.destroy(), provider.stop()]));

const holding = (token: string) => new Platform({ ...controller.target, token });
const whoami = (token: string) => holding(token).api('GET', '/v1/whoami');
const idToken = async (account: string) => (await provider.login(account)).id_token;

test('with the provider down from the start, other tokens work, and a JWT is told the cause', async () => {
  await provider.stop();
  const { json: login } = await send(`${controller.target.controllerUrl}/v1/login`);
  expect(login).toMatchObject({ required: true, oidc: { issuer: provider.issuer, clientId: provider.clientId } });
  const stored = { metadata: { name: 'ci' }, role: 'viewer', namespaces: ['*'] };
  expect((await whoami((await controller.api('POST', '/v1/tokens', stored)).json.token)).status).toBe(200);

  const jwt = await provider.sign({ groups: ['operators'] });
  const refused = await whoami(jwt);
  expectProblem(refused, 503, 'unavailable');
  expect(refused.json.detail).toMatch(/signing keys of http:\/\/127.0.0.1:\d+ are not available.*ECONNREFUSED/);
  await provider.start();
  await eventually(async () => (await whoami(jwt)).status === 200);
});

test("a user in two groups has each group's role in that group's namespaces alone", async () => {
  const user = holding(await idToken('on-call'));
  expect((await user.api('GET', '/v1/whoami')).json).toEqual({
    name: 'on-call@example.com',
    role: 'deployer',
    namespaces: ['staging', 'production'],
    grants: [
      { role: 'deployer', namespaces: ['staging'] },
      { role: 'viewer', namespaces: ['staging', 'production'] },
    ],
  });
  const fn = { metadata: { name: 'api' }, environment: { name: 'node' }, source: '//', env: { KEY: 'value' } };
  expect((await user.api('POST', '/v1/functions?namespace=staging', fn)).status).toBe(201);
  expectProblem(await user.api('POST', '/v1/functions?namespace=production', fn), 403, 'forbidden');
  await controller.api('POST', '/v1/functions?namespace=production', fn);
  expect((await user.api('GET', '/v1/functions?namespace=*')).json).toMatchObject([
    { metadata: { namespace: 'production', createdBy: '--token' }, env: { KEY: '(hidden)' } },
    { metadata: { namespace: 'staging', createdBy: 'on-call@example.com' }, env: { KEY: 'value' } },
  ]);
});

test('a user in no listed group is told which claim decides', async () => {
  const reply = await whoami(await idToken('visitor'));
  expectProblem(reply, 403, 'forbidden');
  expect(reply.json.detail).toContain('the claim "groups" has no value that --oidc-roles lists');
});

test('the issuer, the audience, the expiry, the algorithm and the signature are checked', async () => {
  const groups = ['operators'];
  const [header, payload] = (await provider.sign({ groups })).split('.');
  const otherSignature = (await provider.sign({ groups: ['support'] })).split('.')[2];
  const signedWith = (alg: string) => Buffer.from(JSON.stringify({ alg })).toString('base64url');
  for (const [token, cause] of [
    [await provider.sign({ groups, iss: `${provider.issuer}/other` }), 'another issuer'],
    [await provider.sign({ groups, aud: 'other' }), 'another audience'],
    [await provider.sign({ groups, exp: Math.floor(Date.now() / 1000) - 1 }), 'has expired'],
    [`${signedWith('none')}.${payload}.`, 'asymmetric'],
    [`${signedWith('HS256')}.${payload}.${otherSignature}`, 'asymmetric'],
    [`${header}.${payload}.${otherSignature}`, 'not signed'],
  ]) {
    const reply = await whoami(token);
    expectProblem(reply, 401, 'unauthorized');
    expect(reply.json.detail).toContain(cause);
  }
});

test('an address that the provider has not verified names nobody', async () => {
  const jwt = await provider.sign({ groups: 'support', sub: 'ci', email: 'operator@example.com' });
  expect((await whoami(jwt)).json.name).toBe('oidc:ci');
});

test('a watch ends when its JWT expires', async () => {
  const exp = Math.ceil(Date.now() / 1000) + 3;
  const watch = await openWatch(holding(await provider.sign({ groups: ['operators'], exp })), '');
  await eventually(() => watch.ended);
  expect(Date.now()).toBeGreaterThanOrEqual(exp * 1000);
});

test('a new key works at once, and a withdrawn one stops working', async () => {
  const first = await idToken('operators');
  provider.rotateKeys();
  for (const token of [await idToken('operators'), first]) expect((await whoami(token)).status).toBe(200);
  provider.rotateKeys({ withdrawOld: true });
  expect((await whoami(await idToken('operators'))).status).toBe(200);
  expectProblem(await whoami(first), 401, 'unauthorized');
});

test('while the provider is down, its known keys go on, and an unknown one is not taken on trust', async () => {
  const unseen = await idToken('developers');
  await provider.stop();
  expect((await whoami(unseen)).status).toBe(200);
  provider.rotateKeys();
  expectProblem(await whoami(await provider.sign({ groups: ['operators'] })), 503, 'unavailable');
  expect((await whoami(unseen)).status).toBe(200);
});
