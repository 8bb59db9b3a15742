import { setTimeout as sleep } from 'node:timers/promises';
import { request } from 'undici';
import { eventually } from '../../test/support/wait.mjs';
import { callTimesDuring, expectText, Fission, HELLO } from '../lib/fission.mjs';
import { reportAmount, reportRatio } from '../lib/report.mjs';
import { alternate, percentile, repeat, timed, WARM_UP_ROUNDS } from '../lib/rounds.mjs';
import { wrk } from '../lib/wrk.mjs';

const FUNCTIONS = 10_000;
const WRITERS = 20;

export const title = `With ${FUNCTIONS.toLocaleString('en')} functions and routes`;
export const needs = ['wrk'];

/** Each function is called once, with a body past its limit: that gives it metrics, and needs no instance. */
async function populate(fission) {
  async function add() {
    const { url } = await fission.create(`${HELLO} // ${fission.count}`, { maxBodyBytes: 1 });
    const refused = async () => {
      const { statusCode, body } = await request(url, { method: 'POST', body: 'too long' });
      await body.dump();
      return statusCode === 413;
    };
    await eventually(refused, { intervalMs: 2 });
  }
  await Promise.all(Array.from({ length: WRITERS }, () => repeat(FUNCTIONS / WRITERS, add)));
}

const longestCall = async (url, action) => percentile(await callTimesDuring(url, action), 100);

export async function run(defer) {
  const [small, large] = [await Fission.start(defer, { split: true }), await Fission.start(defer, { split: true })];
  await populate(large);
  const warm = new Map([
    [small, await small.createWarm()],
    [large, await large.createWarm()],
  ]);
  const both = (measure) => ({ small: () => measure(small), large: () => measure(large) });

  const loads = both(async (fission) => (await wrk(warm.get(fission))).perSecond);
  await alternate(loads, WARM_UP_ROUNDS);
  const throughput = await alternate(loads);
  reportRatio('warm throughput', 'calls/s', throughput.large, 'one function', throughput.small, { atLeast: 0.9 });

  const deploys = both((fission) => fission.deployTime());
  await alternate(deploys, 3);
  const deploy = await alternate(deploys);
  reportRatio('deploy of a function and its route', 'ms', deploy.large, 'none stored', deploy.small, { atMost: 1.5 });

  const { name, url } = warm.get(large);
  const changeRoute = () =>
    timed(async () => {
      const route = `added-${large.count++}`;
      await large.api.done('/v1/triggers/http', {
        method: 'POST',
        json: { metadata: { name: route }, urlpattern: `/${route}`, function: { name } },
      });
      await eventually(() => expectText(`${large.target.routerUrl}/${route}`, 'hello'), { intervalMs: 0 });
    });
  async function scrape() {
    let size = 0;
    for await (const chunk of (await request(`${large.target.routerAdminUrl}/metrics`)).body) size += chunk.length;
    if (size < FUNCTIONS * 100) throw new Error('The scrape lacks the series of the stored functions.');
  }
  await scrape();
  const results = await alternate({
    live: async () => Math.max(...(await repeat(20, changeRoute))),
    changing: () => longestCall(url, () => repeat(20, changeRoute)),
    scraping: () => longestCall(url, scrape),
    quiet: () => longestCall(url, () => sleep(500)),
  });
  reportAmount('a new route, from request to first answer, worst of 20', 'ms', results.live, { atMost: 50 });
  reportAmount('longest call during 20 route changes', 'ms', results.changing, { atMost: 20 });
  reportAmount('longest call during a metrics scrape', 'ms', results.scraping, { atMost: 20 });
  reportAmount('longest call with nothing else going on', 'ms', results.quiet);
}
