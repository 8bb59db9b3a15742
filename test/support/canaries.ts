import { expect } from '@jest/globals';
import { saying } from './calls.js';
import type { Platform } from './platform.js';
import { eventually } from './wait.mjs';

/** A function that says "old", with a second version that is stored but not live. */
export async function stageVersion(platform: Platform, source: string, query = '') {
  const { name, path, uid: oldUid } = await platform.deploy(saying('old'));
  const resource = `/v1/functions/${name}`;
  const { uid } = await platform.write('PATCH', `${resource}?promote=false${query}`, { source });
  const canary = { metadata: { name }, function: { name, uid }, stepPercent: 34, intervalSeconds: 0.2, minCalls: 5 };
  return {
    name,
    uid,
    oldUid,
    resource,
    canary,
    call: () => platform.call(path),
    liveUid: async () => (await platform.api('GET', resource)).json.liveUid,
    start: (settings = {}) => platform.write('POST', '/v1/canaries', { ...canary, ...settings }),
    /** Waits until the canary's status matches, and gives it. */
    reaches: (expected: Record<string, unknown>) =>
      eventually(async () => {
        const { status } = (await platform.api('GET', `/v1/canaries/${name}`)).json;
        expect(status).toMatchObject(expected);
        return status;
      }),
  };
}
