import { startGoProxy, startNginx, startNode } from '../lib/baselines.mjs';
import { Fission } from '../lib/fission.mjs';
import { reportRatio } from '../lib/report.mjs';
import { alternate, WARM_UP_ROUNDS } from '../lib/rounds.mjs';
import { wrk } from '../lib/wrk.mjs';

export const title = 'Warm calls through the router';
export const needs = ['wrk'];

const GO = 'Go proxy';

export async function run(defer) {
  const fission = await Fission.start(defer, { split: true });
  const { url, uid, instance } = await fission.createWarm();
  // Every proxy has the same upstream: the function's own instance.
  const headers = { 'X-Fission-Function-Uid': uid };
  const proxies = {
    [GO]: await startGoProxy(defer, instance.url),
    'Go proxy with BufferPool': await startGoProxy(defer, instance.url, 'buffers'),
    nginx: await startNginx(defer, instance.url),
    'Nest + http-proxy-middleware': await startNode(defer, 'nest-proxy', instance.url),
  };
  const ours = { url, pid: fission.installation.router.pid };

  async function compare(measure, unit, field, baselines, load, atMost) {
    const servers = Object.entries({ ours, ...baselines });
    const subjects = Object.fromEntries(
      servers.map(([name, server]) => [name, server && (async () => (await wrk(server, { headers, ...load }))[field])]),
    );
    // Rounds that are thrown away let compilers and connection pools warm up.
    await alternate(subjects, WARM_UP_ROUNDS);
    const results = await alternate(subjects);
    for (const name of Object.keys(baselines))
      reportRatio(measure, unit, results.ours, name, results[name], name === GO ? { atMost } : {});
  }

  await compare('CPU per GET', 'µs', 'cpuUs', proxies, {}, 1);
  await compare('CPU per 1 KiB POST', 'µs', 'cpuUs', proxies, { postBytes: 1024 }, 1);
  await compare('throughput', 'calls/s', 'perSecond', { 'no proxy': { url: instance.url }, [GO]: proxies[GO] }, {});
  await compare(
    '500 clients connect at once, p99',
    'ms',
    'p99Ms',
    { [GO]: proxies[GO] },
    { connections: 500, seconds: 5 },
    2,
  );
}
