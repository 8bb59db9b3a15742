// Where the real scheduler puts the roles' pods, and whether they let a node go.
import { afterEach, expect, test } from '@jest/globals';
import { uniqueName } from '../support/platform.js';
import { find, render } from './chart/render.js';
import { Release } from './support/release.mjs';
import { inTime, namesOf, useRelease } from './support/suite.js';

const { cluster, release } = useRelease();
let cleanUp: string[][] = [];

afterEach(async () => {
  for (const args of cleanUp) await cluster.kubectl(['delete', ...args]);
  cleanUp = [];
});

/** Applies two routers and their disruption budget. With no controller, they never get ready. */
async function applyRouters(values: object) {
  const routers = new Release(cluster, uniqueName('placed'), {
    roleToken: { existingSecret: 'fission-role-token' },
    metricsToken: { existingSecret: 'fission-metrics-token' },
    router: { replicas: 2, ...values },
    shutdownDelay: 0,
  });
  const name = `${routers.name}-router`;
  const all = await render(cluster, routers.name, routers.values);
  const kinds = ['ServiceAccount', 'Deployment', 'PodDisruptionBudget'];
  await cluster.apply(...kinds.map((kind) => find(all, kind, name)));
  cleanUp.push(
    [kinds.join(','), name],
    ['pods', '--selector', `app.kubernetes.io/instance=${routers.name}`, '--force'],
  );
  return routers;
}

test("Cluster Autoscaler may evict the roles' pods", async () => {
  const pods = await Promise.all(['controller', 'router', 'poolmgr'].map((role) => release.rolePods(role)));
  const marks = pods
    .flat()
    .map(({ metadata }) => metadata.annotations['cluster-autoscaler.kubernetes.io/safe-to-evict']);
  expect(new Set(marks)).toEqual(new Set(['true']));
});

test('pods that never get ready do not hold up a drain', async () => {
  const routers = await applyRouters({});
  const running = async () => (await routers.rolePods('router')).filter(({ status }) => status.phase === 'Running');
  await inTime(async () => expect(await running()).toHaveLength(2));
  const [name] = namesOf(await running());
  const eviction = JSON.stringify({ apiVersion: 'policy/v1', kind: 'Eviction', metadata: { name } });
  const path = `/api/v1/namespaces/${cluster.namespace}/pods/${name}/eviction`;
  expect(JSON.parse(await cluster.kubectl(['create', '--raw', path, '--filename', '-'], eviction)).status).toBe(
    'Success',
  );
});

// These nodes are objects with no machine, which a cloud would remove.
if (cluster.local) {
  test.each([
    ['zones', ['a', 'a', 'b']],
    ['nodes that have no zone', [undefined, undefined]],
  ])('replicas spread over %s, even to the smallest', async (_, zones) => {
    const group = uniqueName('zz');
    const nodes = zones.map((zone, index) => {
      const name = `${group}-${index}`;
      const [cpu, memory] = index === zones.length - 1 ? ['500m', '1Gi'] : ['64', '256Gi'];
      return {
        apiVersion: 'v1',
        kind: 'Node',
        metadata: { name, labels: { group, 'kubernetes.io/hostname': name, 'topology.kubernetes.io/zone': zone } },
        spec: { taints: [{ key: group, effect: 'NoSchedule' }] },
        status: { capacity: { cpu, memory, pods: '10' } },
      };
    });
    cleanUp.push(['nodes', '--selector', `group=${group}`]);
    await cluster.apply(...nodes);
    const routers = await applyRouters({ nodeSelector: { group }, tolerations: [{ operator: 'Exists' }] });
    const places = async () => (await routers.rolePods('router')).flatMap(({ spec }) => spec.nodeName ?? []).sort();
    await inTime(async () => expect(await places()).toHaveLength(2));
    expect(await places()).toEqual([expect.stringMatching(/-[01]$/), namesOf(nodes).at(-1)]);
    expect(new Set(await places()).size).toBe(2);
  });
}
