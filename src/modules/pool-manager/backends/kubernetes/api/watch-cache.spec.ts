// Faults that a real API server does not make on demand. test/cluster covers dropped and expired watches.
import { afterEach, expect, jest, test } from '@jest/globals';
import { once } from 'node:events';
import { createServer, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { eventually } from '../../../../../../test/support/wait.mjs';
import { KubeApi, PooledKubeConfig } from './kube-api.js';
import { WatchCache } from './watch-cache.js';

const thing = (name: string) => ({ metadata: { name, resourceVersion: '2' } });
const event = (type: string, object: object) => `${JSON.stringify({ type, object })}\n`;
let cleanUp: () => Promise<void>;

afterEach(async () => {
  jest.useRealTimers();
  await cleanUp();
});

/** Starts a cache whose watches the test answers. */
async function watch() {
  const seen = { watches: [] as ServerResponse[], events: [] as string[], warnings: [] as string[], lists: 0 };
  const server = createServer((_request, response) => seen.watches.push(response));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const config = new PooledKubeConfig();
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  config.loadFromClusterAndUser({ name: 'test', server: url, skipTLSVerify: true }, { name: 'test' });
  const list = async () => ({ metadata: { resourceVersion: '1' }, items: [thing(`listed-${++seen.lists}`)] });
  const collection = { path: '/things', labelSelector: 'a=b', list };
  const cache = new WatchCache(new KubeApi(config, 'test'), collection, (text) => seen.warnings.push(text));
  cache.subscribe(({ metadata }, deleted) => seen.events.push(`${deleted ? '-' : '+'}${metadata.name}`));
  cleanUp = async () => {
    await cache.stop();
    server.close().closeAllConnections();
  };
  await Promise.all([once(server, 'request'), cache.start()]);
  return seen;
}

test('a deletion is told once, from a watch and from a new listing', async () => {
  const seen = await watch();
  seen.watches[0].end(event('ADDED', thing('a')) + event('DELETED', thing('a')) + event('ERROR', { code: 410 }));
  await eventually(() => seen.watches.length === 2);
  expect(seen).toMatchObject({ events: ['+listed-1', '+a', '-a', '-listed-1', '+listed-2'], warnings: [] });
});

test('an error within the stream is a failure, after which the watch resumes', async () => {
  const seen = await watch();
  seen.watches[0].end(event('ERROR', { code: 500, message: 'storage is down' }));
  await eventually(() => seen.watches.length === 2);
  expect(seen).toMatchObject({ lists: 1, warnings: [expect.stringContaining('storage is down')] });
});

test('a watch that gets no answer is given up, and what it brings later is ignored', async () => {
  jest.useFakeTimers({ doNotFake: ['setImmediate', 'nextTick', 'queueMicrotask'] });
  const seen = await watch();
  await jest.advanceTimersByTimeAsync(11_000);
  jest.useRealTimers();
  expect(seen.warnings).toEqual([expect.stringContaining('silent')]);
  await eventually(() => seen.watches.length === 2);

  seen.watches[0].write(event('ADDED', thing('late')));
  await once(seen.watches[0], 'close');
  seen.watches[1].write(event('ADDED', thing('a')));
  await eventually(() => expect(seen.events).toEqual(['+listed-1', '+a']));
});
