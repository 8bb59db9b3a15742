import { expect, test } from '@jest/globals';
import { isRolledOut } from './retire-previous-token.js';
import { rolePods } from './role-pods.js';

const pod = (role: string, revision: string, { metadata = {}, phase = 'Running' } = {}) => {
  const credential = revision === 'old' ? {} : { 'fission-ts/credential': 'role-token' };
  const labels = { 'fission-ts/role': role, 'pod-template-hash': revision, ...credential };
  return { metadata: { labels, ...metadata }, status: { phase } };
};
const deletedIn = (ms: number) => ({ metadata: { deletionTimestamp: new Date(Date.now() + ms) } });
const NEW = [pod('controller', 'a'), pod('router', 'b'), pod('poolmgr', 'c')];

test.each([
  ['only new pods', NEW, true],
  [
    'a pool manager of the previous release that is stopping',
    [...NEW, pod('poolmgr', 'old', deletedIn(600_000))],
    false,
  ],
  ['routers that have all been rolled back', [NEW[0], pod('router', 'old'), NEW[2]], false],
  ['pool managers of two revisions', [...NEW, pod('poolmgr', 'd')], false],
  ['an evicted router of the previous release', [...NEW, pod('router', 'old', { phase: 'Failed' })], true],
  ['such a router that stays listed on a lost node', [...NEW, pod('router', 'old', deletedIn(-1000))], true],
])('with %s, whether the previous token may go', async (_, items, expected) => {
  const api: any = { core: { listNamespacedPod: async () => ({ items }) } };
  expect(isRolledOut(await rolePods(api, 'fission'))).toBe(expected);
});
