// What a function can do from inside its pod, where no NetworkPolicy stops it. Every address is one of this release's.
import { expect, test } from '@jest/globals';
import { uniqueName } from '../support/platform.js';
import { admit } from './chart/policies.js';
import { answer, createEnvironment, inTime, useRelease, WHERE } from './support/suite.js';

const { cluster, release, platform } = useRelease();

/** Makes the request that it is sent, and answers with the status or the failure. */
const CALLER = `module.exports = ({ request: { body: { url, json, ...options } } }) => new Promise((resolve) => {
  const headers = { 'content-type': 'application/json' };
  require(url.split(':')[0])
    .request(url, { method: json ? 'POST' : 'GET', headers, agent: false, ...options })
    .on('response', (response) => resolve(String(response.resume().statusCode)))
    .on('error', (error) => resolve(error.message))
    .end(json && JSON.stringify(json));
});`;

async function deployCaller() {
  const { name, path } = await platform.deploy(CALLER);
  await admit(cluster, name, { 'fission-ts/function': name });
  return (json: object) => answer(platform, path, { json });
}

test('a function holds no credential, and its secrets are in no pod spec', async () => {
  const secret = { metadata: { name: uniqueName('secret') }, data: { PASSWORD: uniqueName('value') } };
  await platform.write('POST', '/v1/secrets', secret);
  const { path } = await platform.deploy(
    `const fs = require('node:fs');
    const writable = (folder) => { try { fs.writeFileSync(folder + '/probe', ''); return true; } catch { return false; } };
    module.exports = async () => ({
      env: process.env,
      uid: process.getuid(),
      serviceAccount: fs.existsSync('/var/run/secrets/kubernetes.io'),
      writable: ['/', '/app', '/data', '/tmp'].filter(writable),
    });`,
    { secrets: [secret.metadata.name] },
  );
  const seen = await answer(platform, path);
  expect(JSON.parse(seen)).toMatchObject({ env: secret.data, uid: 1000, serviceAccount: false, writable: ['/tmp'] });
  expect(seen).not.toContain(platform.target.token);

  const specs = JSON.stringify(await release.made('pods'));
  for (const hidden of [platform.target.token, secret.data.PASSWORD, 'secretKeyRef', 'secretName']) {
    expect(specs).not.toContain(hidden);
  }
});

test('the control ports refuse a function', async () => {
  const call = await deployCaller();
  const lookup = { url: 'http://fission-poolmgr:31315/v1/getServiceForFunction', json: { name: 'any' } };
  const redeem = { url: 'http://fission-controller:31313/internal/redeem', json: { ticket: 'a.b', instance: 'any' } };
  expect(await call({ url: 'http://fission-controller:31313/v1/functions' })).toBe('401');
  expect(await call({ url: 'http://fission-router-admin:31316/internal/invoke/any' })).toBe('401');
  expect(await call(lookup)).toBe('401');
  expect(await call(redeem)).toBe('401');
});

test('etcd answers only with a client certificate', async () => {
  const call = await deployCaller();
  const tls = await release.secret('etcd-tls');
  const request = { url: 'https://fission-etcd:2379/version', ca: tls['ca.crt'] };
  expect(await call(request)).toMatch(/certificate|ECONNRESET|socket hang up|EPIPE/);
  expect(await call({ ...request, cert: tls['client.crt'], key: tls['client.key'] })).toBe('200');
});

test('a function cannot specialize another pod, which stays fit for use', async () => {
  const call = await deployCaller();
  const environment = await createEnvironment(platform);
  const { path } = await platform.deploy(WHERE, { environment });
  await inTime(async () => (await platform.api('GET', `/v1/environments/${environment.name}/pool`)).json.ready === 1);
  // A pod announces itself to its pool before the kubelet reports its address.
  const { metadata, status } = await inTime(async () => {
    const [pod] = await release.made('pods', { environment: environment.name });
    return pod.status.podIP !== undefined && pod;
  });

  const specialize = { filepath: '/app/package.json', functionName: '' };
  expect(await call({ url: `http://${status.podIP}:8000/v1/specialize`, json: { ticket: 'a.b' } })).toBe('401');
  expect(await call({ url: `http://${status.podIP}:8888/v2/specialize`, json: specialize })).toMatch(/^[45]\d\d$/);
  expect(await answer(platform, path)).toBe(metadata.name);
});

test("the pool manager's role reaches no Secret and no other namespace", async () => {
  const as = `system:serviceaccount:${cluster.namespace}:fission-poolmgr`;
  const can = (...args: string[]) =>
    cluster.kubectl(['auth', 'can-i', ...args, '--as', as]).catch((error) => error.stdout);
  expect(await can('patch', 'pods')).toMatch(/^yes/);
  expect(await can('get', 'secrets')).toMatch(/^no/);
  expect(await can('list', 'pods', '--all-namespaces')).toMatch(/^no/);
});
