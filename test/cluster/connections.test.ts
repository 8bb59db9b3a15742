// The backend's long-lived connections, to the real API server through a relay that can be cut.
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { CustomObjectsApi } from '@kubernetes/client-node';
import { once } from 'node:events';
import { type AddressInfo, connect, createServer, type Socket } from 'node:net';
import { KubeApi, PooledKubeConfig } from '../../src/modules/pool-manager/backends/kubernetes/api/kube-api.js';
import { WatchCache } from '../../src/modules/pool-manager/backends/kubernetes/api/watch-cache.js';
import { ContainerLog } from '../../src/modules/pool-manager/backends/kubernetes/logs/container-log.js';
import { uniqueName } from '../support/platform.js';
import { answer, inTime, namesOf, useRelease } from './support/suite.js';

const { cluster, platform } = useRelease();
const sockets = new Set<Socket>();
let api: KubeApi;
let server: URL;
let open = true;

const relay = createServer((client) => {
  if (!open) return void client.destroy();
  const upstream = connect(Number(server.port || 443), server.hostname);
  for (const [from, to] of [
    [client, upstream],
    [upstream, client],
  ]) {
    sockets.add(from);
    from.on('error', () => {}).on('close', () => to.destroy());
    from.pipe(to);
  }
});

function cut() {
  for (const socket of sockets) socket.destroy();
  sockets.clear();
}

beforeAll(async () => {
  await once(relay.listen(0, '127.0.0.1'), 'listening');
  const kubeconfig = JSON.parse(await cluster.kubectl(['config', 'view', '--minify', '--flatten', '--output', 'json']));
  const address = kubeconfig.clusters[0].cluster;
  server = new URL(address.server);
  address.server = `https://127.0.0.1:${(relay.address() as AddressInfo).port}`;
  address['tls-server-name'] ??= 'kubernetes';
  const config = new PooledKubeConfig();
  config.loadFromString(JSON.stringify(kubeconfig));
  api = new KubeApi(config, cluster.namespace);
});

afterAll(() => {
  cut();
  relay.close();
});

/** A kind of its own, whose history on the API server begins now. */
const group = `${uniqueName('suite')}.fission-ts.test`;
const definition = {
  apiVersion: 'apiextensions.k8s.io/v1',
  kind: 'CustomResourceDefinition',
  metadata: { name: `notes.${group}` },
  spec: {
    group,
    scope: 'Namespaced',
    names: { plural: 'notes', kind: 'Note' },
    versions: [{ name: 'v1', served: true, storage: true, schema: { openAPIV3Schema: { type: 'object' } } }],
  },
};

beforeAll(async () => {
  await cluster.apply(definition);
  await inTime(() => cluster.get(definition.metadata.name));
});
afterAll(() => cluster.kubectl(['delete', 'crd', definition.metadata.name]));

function watchNotes(tamper: (listing: any) => void = () => {}) {
  const labels = { suite: uniqueName() };
  const selection = { namespace: cluster.namespace, labelSelector: `suite=${labels.suite}` };
  const seen = { lists: 0, events: [] as string[], warnings: [] as string[] };
  const objects = api.config.makeApiClient(CustomObjectsApi);
  const list = async () => {
    const listing = await objects.listNamespacedCustomObject({ ...selection, group, version: 'v1', plural: 'notes' });
    if (++seen.lists === 1) tamper(listing);
    return listing;
  };
  const path = `/apis/${group}/v1/namespaces/${cluster.namespace}/notes`;
  const cache = new WatchCache(api, { ...selection, path, list }, (text) => seen.warnings.push(text));
  cache.subscribe(({ metadata }, deleted) => seen.events.push(`${deleted ? '-' : '+'}${metadata?.name}`));
  const create = (name: string) =>
    cluster.apply({ apiVersion: `${group}/v1`, kind: 'Note', metadata: { name, labels } });
  return { cache, seen, create };
}

test('a watch that is dropped misses nothing that happened meanwhile', async () => {
  const { cache, seen, create } = watchNotes();
  try {
    await create('before');
    await cache.start();
    expect(seen.events).toEqual(['+before']);

    open = false;
    cut();
    await create('during');
    await cluster.kubectl(['delete', definition.metadata.name, 'before']);
    await inTime(() => seen.warnings.length > 0);
    open = true;
    await inTime(() => expect(seen.events).toEqual(['+before', '+during', '-before']));
  } finally {
    await cache.stop();
  }
});

test('a watch that has expired lists again', async () => {
  const { cache, seen, create } = watchNotes((listing) => {
    listing.metadata.resourceVersion = '1';
    listing.items = [{ metadata: { name: 'stale', namespace: cluster.namespace } }];
  });
  try {
    await create('fresh');
    await cache.start();
    await inTime(() => expect(namesOf([...cache.list()])).toEqual(['fresh']));
    expect(seen).toMatchObject({ lists: 2, events: ['+stale', '-stale', '+fresh'] });
  } finally {
    await cache.stop();
  }
});

test('a log that is cut again and again arrives whole, once and in order', async () => {
  const { path } = await platform.deploy(`let next = 0;
    module.exports = async () => {
      for (let count = 0; count < 20; count++) console.log(next++);
      return require('node:os').hostname();
    };`);
  const pod = await answer(platform, path);
  const lines: string[] = [];
  const log = new ContainerLog(api, { pod, container: 'runtime' }, ({ message }) => lines.push(message));
  try {
    for (let round = 1; round <= 4; round++) {
      await inTime(() => lines.length >= round * 20);
      cut();
      await answer(platform, path);
    }
    await inTime(() => lines.length >= 100);
  } finally {
    await log.finish();
  }
  expect(lines).toEqual(Array.from({ length: 100 }, (_, index) => String(index)));
});
