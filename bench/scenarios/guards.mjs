import { randomBytes } from 'node:crypto';
import { AUDIENCE, startIssuer } from '../../test/support/issuer.mjs';
import { eventually } from '../../test/support/wait.mjs';
import { expectText, Fission } from '../lib/fission.mjs';
import { reportRatio } from '../lib/report.mjs';
import { alternateMeans } from '../lib/rounds.mjs';
import { warmUp, wrk } from '../lib/wrk.mjs';

export const title = "The router's CPU per call on guarded routes";
export const needs = ['wrk'];

const TURNS = 6;

export async function run(defer) {
  const fission = await Fission.start(defer, { split: true });
  const issuer = await startIssuer('RS256');
  defer(() => issuer.close());
  const { pid } = fission.installation.router;
  // With a second router, the first one shares its counts as it would in a cluster.
  await fission.installation.addReplica('router');

  /** Each route has a function of its own, so that the calls differ in nothing but their guards. */
  async function guarded(guards, headers) {
    const { name, url } = await fission.createWarm();
    await fission.api.done(`/v1/triggers/http/${name}`, { method: 'PATCH', json: guards });
    await eventually(async () => (await fetch(url)).status === 401);
    await expectText(url, 'hello', headers);
    return { url, headers };
  }
  const key = randomBytes(24).toString('base64url');
  await fission.post('secrets', 'keys', { data: { shop: key } });
  const rateLimit = { requests: 100_000_000, perSeconds: 60, by: 'subject' };
  const token = await issuer.sign({ email: 'customer@example.com', scope: 'openid orders:read orders:write' });
  const routes = {
    open: await fission.createWarm(),
    key: await guarded({ auth: { apiKeys: { secret: 'keys' } }, rateLimit }, { 'X-Api-Key': key }),
    jwt: await guarded(
      { auth: { jwt: { issuer: issuer.url, audience: AUDIENCE } } },
      { Authorization: `Bearer ${token}` },
    ),
    namespace: await fission.createWarmInNamespace(),
  };

  const turns = {};
  for (const [name, { url, headers }] of Object.entries(routes)) {
    await warmUp({ url }, { headers, seconds: 1 });
    turns[name] = async () => (await wrk({ url, pid }, { headers, seconds: 1 })).cpuUs;
  }
  const cpu = await alternateMeans(turns, TURNS);
  const report = (measure, ours, target) => reportRatio(measure, 'µs', ours, 'no guard', cpu.open, target);
  report('an API key and a rate limit', cpu.key, { atMost: 1.15 });
  report(`a JWT of ${token.length} bytes that has been seen before`, cpu.jwt, { atMost: 1.25 });
  report('no guard, in another namespace than default', cpu.namespace);
}
