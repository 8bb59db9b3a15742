import { randomUUID } from 'node:crypto';
import { expectText } from './fission.mjs';
import { reportRatio } from './report.mjs';
import { alternate, percentile, repeat, timed } from './rounds.mjs';

const BURST = 10;
const MODULE_KINDS = {
  CommonJS: (text) => `module.exports = async () => '${text}';`,
  ESM: (text) => `export default async () => '${text}';`,
};

/** The times of the first calls, all at once, to `count` new functions with code of their own. */
async function firstCalls(fission, kind, { count = 1, environment = 'node' } = {}) {
  const functions = await repeat(count, async () => {
    const text = randomUUID();
    return { text, ...(await fission.create(MODULE_KINDS[kind](text), { environment: { name: environment } })) };
  });
  await fission.settle(environment);
  const times = await Promise.all(functions.map(({ url, text }) => timed(() => expectText(url, text))));
  for (const each of functions) await fission.remove(each);
  return times;
}

async function emptyPoolCall(fission) {
  const name = `empty-${randomUUID().slice(0, 8)}`;
  await fission.api.done('/v1/environments', {
    method: 'POST',
    json: { metadata: { name }, runtime: 'node', pool: { min: 0 } },
  });
  const times = await firstCalls(fission, 'CommonJS', { environment: name });
  await fission.api.done(`/v1/environments/${name}`, { method: 'DELETE' });
  return times;
}

/** Compares cold calls with `startAndCall`, which times the same without a platform. */
export async function compareColdCalls(fission, { baseline, startAndCall, samples, targets }) {
  const sampled = (measure) => async () => (await repeat(samples, measure)).flat();
  // The platform's own first call is not what is measured: a server has made many.
  await repeat(3, () => firstCalls(fission, 'ESM'));
  const results = await alternate({
    CommonJS: sampled(() => firstCalls(fission, 'CommonJS')),
    ESM: sampled(() => firstCalls(fission, 'ESM')),
    baseline: sampled(() => fission.settle().then(startAndCall)),
  });
  // These come last, as a burst leaves the pool larger for a while.
  const empty = await alternate({ ours: () => emptyPoolCall(fission) });
  const burst = await alternate({ ours: () => firstCalls(fission, 'CommonJS', { count: BURST }) });

  const at = (rounds, percent) => rounds.map((times) => percentile(times, percent));
  const report = (measure, rounds, percent, atMost) =>
    reportRatio(`${measure}, p${percent}`, 'ms', at(rounds, percent), baseline, at(results.baseline, percent), {
      atMost,
    });
  for (const kind of Object.keys(MODULE_KINDS)) {
    for (const percent of [50, 95]) report(`cold call, ${kind}`, results[kind], percent, targets[percent]);
  }
  report('cold call, empty pool', empty.ours, 50);
  for (const percent of [50, 95]) report(`${BURST} cold calls at once`, burst.ours, percent);
}
