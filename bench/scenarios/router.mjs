import { setTimeout as sleep } from 'node:timers/promises';
import { startGoProxy, startNginx, startNode } from '../lib/baselines.mjs';
import { Fission } from '../lib/fission.mjs';
import { reportRatio } from '../lib/report.mjs';
import { alternate, alternateMeans, repeat } from '../lib/rounds.mjs';
import { warmUp, wrk } from '../lib/wrk.mjs';

export const title = 'Warm calls through the router';
export const needs = ['wrk'];

const GO = 'Go proxy';
/** Long enough for V8 to shrink the young generation of an idle process. */
const REST_MS = 20_000;
const RESTS = 3;

export async function run(defer) {
  const fission = await Fission.start(defer, { split: true });
  const { url, uid, instance } = await fission.createWarm();
  // Every proxy has the same upstream: the function's own instance.
  const headers = { 'X-Fission-Function-Uid': uid, 'X-Fission-Credential': instance.credential };
  const proxies = {
    [GO]: await startGoProxy(defer, instance.url),
    'Go proxy with BufferPool': await startGoProxy(defer, instance.url, 'buffers'),
    nginx: await startNginx(defer, instance.url),
    'Nest + http-proxy-middleware': await startNode(defer, 'nest-proxy', instance.url),
  };
  const ours = { url, pid: fission.installation.router.pid };

  /**
   * The router and one baseline take turns, and a round is the mean of `turns` turns of each. A turn is short, so
   * that both meet the machine in the same state, and neither waits long enough for its runtime to give memory back.
   */
  async function compare(measure, unit, field, baselines, { turns = 2, atMost, ...load } = {}) {
    const options = { headers, seconds: 1, ...load };
    const turnOf = (server) => server && (async () => (await wrk(server, options))[field]);
    for (const [name, server] of Object.entries(baselines)) {
      if (server) await warmUp(server, options);
      await warmUp(ours, options);
      // The row with the target gets twice the turns.
      const size = name === GO && field === 'cpuUs' ? 2 * turns : turns;
      const { ours: our, theirs: their } = await alternateMeans({ ours: turnOf(ours), theirs: turnOf(server) }, size);
      reportRatio(measure, unit, our, name, their, name === GO ? { atMost } : {});
    }
  }

  const go = { [GO]: proxies[GO] };
  await compare('CPU per GET', 'µs', 'cpuUs', proxies, { atMost: 1 });
  await compare('CPU per 1 KiB POST', 'µs', 'cpuUs', proxies, { postBytes: 1024, atMost: 1 });
  await compare('throughput', 'calls/s', 'perSecond', { 'no proxy': { url: instance.url }, ...go });
  await compare('500 clients connect at once, p99', 'ms', 'p99Ms', go, {
    connections: 500,
    seconds: 5,
    turns: 1,
    atMost: 2,
  });

  // Steady load is V8's best case, so the start of a burst is measured too.
  const cpuOf = (server) => server && (async () => (await wrk(server, { headers })).cpuUs);
  const rested = { ours: cpuOf(ours), theirs: cpuOf(proxies[GO]) };
  const bursts = await repeat(RESTS, async () => {
    await sleep(REST_MS);
    return alternate(rested, 1);
  });
  const [our, their] = ['ours', 'theirs'].map((side) => rested[side] && bursts.flatMap((burst) => burst[side]));
  reportRatio(`CPU per GET, after ${REST_MS / 1000} s of rest`, 'µs', our, GO, their);
}
