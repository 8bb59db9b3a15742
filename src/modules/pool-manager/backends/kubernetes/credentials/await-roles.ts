// The chart runs this before each pool manager. A router of the previous release cannot call the instances that a
// new pool manager starts, and a controller of that release refuses its tickets.
import { setTimeout as sleep } from 'node:timers/promises';
import { explain, KubeApi } from '../api/kube-api.js';
import { nameOf } from '../manifests/labels.js';
import { roleOf, rolePods, usesAdminToken } from './role-pods.js';

const POLL_MS = 1000;

const [release = ''] = process.argv.slice(2);
const api = KubeApi.inCluster();

/** Returns what there is to wait for, if anything. */
async function obstacle(): Promise<string | undefined> {
  try {
    const pods = (await rolePods(api, release)).filter((pod) => usesAdminToken(pod) && roleOf(pod) !== 'poolmgr');
    return pods.length > 0 ? `Waiting until these pods have been replaced: ${pods.map(nameOf).join(', ')}.` : undefined;
  } catch (error) {
    return `Could not list the release's pods, and will try again: ${explain(error)}`;
  }
}

// The running pool managers serve meanwhile, and the Deployment's progress deadline reports a wait that is too long.
for (let last: string | undefined, next = await obstacle(); next !== undefined; last = next, next = await obstacle()) {
  if (next !== last) console.log(next);
  await sleep(POLL_MS);
}
