import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { once } from 'node:events';
import { readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import path from 'node:path';
import { type Cli, replying, useCli } from '../support/cli.js';
import { useProviderAndPlatform } from '../support/oidc-platform.js';
import { eventually } from '../support/wait.mjs';

const setup = useProviderAndPlatform('developer=deployer:payments');
const { platform } = setup;
const admin = useCli(platform);
const user = useCli();

const file = path.join(user.folder, '.config', 'logins.json');
const saved = () => JSON.parse(readFileSync(file, 'utf8'));
const credential = () => saved().servers[platform.target.controllerUrl].credential;
const log = (text: string) => platform.api('GET', `/v1/functions/talk/invoke?namespace=payments&say=${text}`);
const shows = (command: ReturnType<Cli['start']>, text: string) =>
  eventually(() => expect(command.output).toContain(text));

/** Makes the saved token one whose life is over. */
function age() {
  const logins = saved();
  Object.assign(logins.servers[platform.target.controllerUrl].credential, { renewAt: 0, expiresAt: 0 });
  writeFileSync(file, JSON.stringify(logins));
}

const seen: (string | undefined)[] = [];
const otherServer = createServer((request, response) => {
  seen.push(request.headers.authorization);
  response.end('[]');
});

beforeAll(async () => {
  await once(otherServer.listen(0, '127.0.0.1'), 'listening');
  await platform.write('POST', '/v1/namespaces', { metadata: { name: 'payments' } });
  const source = 'module.exports = async ({ request }) => (console.log(`said ${request.query.say}`), "ok");';
  await platform.createFunction(source, { metadata: { name: 'talk' } }, '?namespace=payments');
});
afterAll(() => otherServer.close());

test('a token is made, kept for its own server alone, and ends a followed log when it is revoked', async () => {
  const url = platform.target.controllerUrl;
  expect(await admin.fails(2, 'token create ci --role deployer')).toContain('needs its namespaces');
  expect(await admin.fails(2, 'token create ci --role deployer -n payments --expires 90')).toContain('such as 90d');
  const token = await admin.ok('token create ci --role deployer --namespace payments --expires 90d');
  expect(token).toMatch(/^\w+\n$/);
  await admin.ok('token create audit --role viewer -n payments -n default --expires 2099-01-31');
  expect(await admin.ok('token list')).toMatch(/audit +viewer +payments,default +2099-01-31T00:00:00.000Z/);

  expect(await user.pipe('wrong', `login ${url} --with-token`)).toMatchObject({
    code: 5,
    stderr: expect.stringContaining('Nothing was saved'),
  });
  const login = await user.pipe(`\ufeff${token.trim()}\r\n`, `login ${url}/ --with-token`);
  expect(login.stdout).toContain('as ci, deployer in the namespace payments');
  expect([statSync(file).mode & 0o777, readdirSync(path.dirname(file))]).toEqual([0o600, ['logins.json']]);
  expect(await user.ok('fn list')).toContain('talk');
  expect(await user.fails(5, 'fn list -n default')).toContain('"fission whoami" shows your rights');

  await user.ok(`fn list --server 127.0.0.1:${(otherServer.address() as AddressInfo).port}`);
  expect(seen).toEqual([undefined]);
  const asAdmin = await user.with({ FISSION_TOKEN: platform.target.token }).ok('whoami -o json');
  expect(JSON.parse(asAdmin)).toMatchObject({ role: 'admin', namespace: 'default', server: url });

  const following = user.start('fn logs talk -f');
  await log('first');
  await shows(following, 'said first');
  await admin.ok('token revoke ci');
  await shows(following, 'The log has ended, since access was revoked');
  await eventually(() => expect(following.child.exitCode).toBe(5));

  await user.ok('logout');
  expect(saved()).toEqual({ servers: {} });
  writeFileSync(file, `{"servers": ${token}`);
  const damaged = await user.fails(2, 'whoami');
  expect(damaged).toContain(`${file} is not valid JSON`);
  expect(damaged).not.toContain(token.slice(0, 9));
  writeFileSync(file, '');
});

test("a provider's login renews itself, outlasts an outage and a new key, and says when it has ended", async () => {
  const { provider } = setup;
  const url = platform.target.controllerUrl;
  await provider.stop();
  expect(await user.fails(5, `login ${url}`)).toContain(`The login provider at ${provider.issuer} is down`);
  await provider.start();

  const login = user.start(`login ${url}`);
  await shows(login, 'confirm the code');
  await provider.approveDevice(/Open (\S+)/.exec(login.output)![1], 'developer');
  await shows(login, 'as developer@example.com, deployer in the namespace payments');

  // The provider would end the login if two of these used the same refresh token.
  const first = credential();
  age();
  await Promise.all([user.ok('fn list'), user.ok('fn list'), user.ok('fn list')]);
  expect(credential().refreshToken).not.toBe(first.refreshToken);

  age();
  await provider.stop();
  expect(await user.fails(5, 'fn list')).toContain('is down');
  await provider.start();

  provider.options.tokenSeconds = 4;
  const following = user.start('fn logs talk -f');
  await log('before');
  await shows(following, 'said before');
  const { refreshToken } = credential();
  provider.options.tokenSeconds = 600;
  await eventually(() => expect(credential().refreshToken).not.toBe(refreshToken));
  await log('after');
  await shows(following, 'said after');
  expect(following.output.match(/said before/g)).toHaveLength(1);

  await following.stop();

  // The provider withdraws the key of the token that the running command holds, so its next deploy needs a new one.
  user.write({ 'talk.js': replying('one') });
  const developing = user.start(`dev talk.js --name talk --server ${url}`);
  await shows(developing, 'Watching');
  expect(developing.output).toContain('It has no route');
  provider.rotateKeys({ withdrawOld: true });
  const newest = { authorization: `Bearer ${(await provider.login('developer')).id_token}` };
  await eventually(async () =>
    expect((await platform.api('GET', '/v1/whoami', undefined, { headers: newest })).status).toBe(200),
  );
  user.write({ 'talk.js': replying('two') });
  await eventually(async () => expect((await log('anything')).text).toBe('two'));
  await developing.stop();

  const beforeLogout = readFileSync(file);
  await user.ok('logout');
  writeFileSync(file, beforeLogout);
  age();
  expect(await user.fails(5, 'fn list')).toContain(`Your login to ${url} has ended`);
});
