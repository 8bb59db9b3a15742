// What a function's scaling out does to the calls of another.
import { setTimeout as sleep } from 'node:timers/promises';
import { request } from 'undici';
import { isChosen } from './apps.mjs';
import { callTimesDuring } from './fission.mjs';
import { reportRatio } from './report.mjs';
import { alternate, percentile, WARM_UP_ROUNDS } from './rounds.mjs';
import { deployPair, MORE_FILES, VARIANTS } from './unread-files.mjs';

const INSTANCES = 3;
/** The shortest time that is watched, so that a quick scale-out still leaves enough calls for a p99. */
const WINDOW_MS = 2000;
/** The platform goes on copying folders after a scale-out, which must not be counted as rest. */
const COPYING_MS = 8000;
const GIVE_UP_MS = 120_000;

/** With `?hold`, a call keeps its instance busy, and tells which one that was. */
const HOLDER = `const id = String(Math.random());
module.exports = async ({ request }) =>
  'hold' in request.query ? new Promise((resolve) => setTimeout(resolve, 200, id)) : 'hello';`;

/** Keeps as many calls open as there may be instances, until each of those has answered one. */
async function scaleOut({ url }) {
  const seen = new Set();
  const signal = AbortSignal.timeout(GIVE_UP_MS);
  async function caller() {
    while (seen.size < INSTANCES) {
      const { statusCode, body } = await request(`${url}?hold`, { signal });
      const text = await body.text();
      if (statusCode !== 200) throw new Error(`${url} answered ${statusCode} ${text}`);
      seen.add(text);
    }
  }
  await Promise.all(Array.from({ length: INSTANCES }, caller));
}

export async function compareNeighbour(defer, fission) {
  if (!isChosen('neighbour')) return;
  const flags = ['--requests', '1', '--max-instances', String(INSTANCES)];
  const { many, none } = await deployPair(defer, fission, { ...VARIANTS.files, files: { 'index.js': HOLDER } }, flags);
  const neighbour = await fission.createWarm();
  const during = (action) => async () => {
    await Promise.all([many.untilCold(), none.untilCold()]);
    if (!action) await sleep(COPYING_MS);
    return callTimesDuring(neighbour.url, () => Promise.all([action?.(), sleep(WINDOW_MS)]));
  };
  await alternate({ idle: during(() => undefined) }, WARM_UP_ROUNDS);
  const results = await alternate({
    many: during(() => scaleOut(many)),
    // The pool refills after any scale-out, so this shows how much of the effect the files are not to blame for.
    none: during(() => scaleOut(none)),
    rest: during(),
  });
  await fission.remove(neighbour);

  function report(measure, percent, subject, atMost) {
    const [ours, rest] = [subject, 'rest'].map((name) => results[name].map((times) => percentile(times, percent)));
    const which = subject === 'many' ? `with ${MORE_FILES}` : 'of one file';
    const title = `a neighbour's ${measure} while a function ${which} goes to ${INSTANCES} instances`;
    reportRatio(title, 'ms', ours, 'at rest', rest, { atMost });
  }
  report('p99', 99, 'many', 1.5);
  report('p99', 99, 'none');
  // A client that waits for each answer counts a long stall once, which a p99 can miss.
  report('longest call', 100, 'many');
}
