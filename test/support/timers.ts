import { type Platform, uniqueName } from './platform.js';
import { eventually } from './wait.mjs';

export const EVERY_SECOND = '* * * * * *';

/** A function that remembers its POSTs and answers them as their body asks. Any other call reads its memory. */
const RECORDER = `const calls = [];
module.exports = async ({ request: { method, path, headers, rawBody, body } }) => {
  if (method === 'DELETE') globalThis.release?.();
  if (method !== 'POST') return calls;
  calls.push({ path, headers, body: String(rawBody ?? '') });
  if (body?.throws) throw new Error(body.throws);
  if (body?.hangs) await new Promise((resolve) => (globalThis.release = resolve));
  return { status: body?.status ?? 200 };
};`;

/** A timer, suspended unless the fields say otherwise, with a warm function of its own. */
export async function createTimer(platform: Platform, fields: object = {}) {
  const target = await platform.deploy(RECORDER, { maxInstances: 1 });
  await platform.call(target.path);
  const name = uniqueName('timer');
  const path = `/v1/triggers/time/${name}`;
  const timer = { metadata: { name }, cron: EVERY_SECOND, suspended: true, function: { name: target.name }, ...fields };
  await platform.write('POST', '/v1/triggers/time', timer);
  const runs = async (): Promise<any[]> => (await platform.api('GET', `${path}/runs`)).json;
  return {
    name,
    path,
    target,
    runs,
    calls: async (): Promise<any[]> => (await platform.call(target.path)).json,
    /** Ends the call that hangs. */
    release: () => platform.call(target.path, { method: 'DELETE' }),
    /** Waits until this many runs have an outcome, and gives all runs. */
    had: (outcome: string, count = 1): Promise<any[]> =>
      eventually(async () => {
        const all = await runs();
        return all.filter((run) => run.outcome === outcome).length >= count && all;
      }),
  };
}
