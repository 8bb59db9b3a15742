import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { functionBody, openWatch } from '../../support/api.js';
import { Etcd } from '../../support/etcd.mjs';
import { describeWith } from '../../support/needs.js';
import { expectProblem, send, uniqueName } from '../../support/platform.js';
import { eventually } from '../../support/wait.mjs';
import { LoneController } from './lone-controller.js';

describeWith('etcd', 'two controllers on etcd', () => {
  const both = [new LoneController(), new LoneController()];
  const [one, other] = both;
  const stranger = new LoneController();
  let etcd;
  const statusOf = async (controller, path) => (await controller.api('GET', path)).status;
  const revision = async () => (await one.api('GET', '/v1/functions?limit=1')).headers['x-fission-revision'];
  const callEtcd = async (path, json) => (await send(`${etcd.url}/v3/kv/${path}`, { json })).json;

  beforeAll(async () => {
    etcd = await Etcd.create();
    await one.prepare({ 'etcd-url': etcd.url });
    await other.prepare({ 'etcd-url': etcd.url, 'data-dir': one.dataDir });
  });
  afterAll(() => Promise.all([...both, stranger, etcd].map((part) => part?.destroy())));

  test('they start while it is down, stay unready, and set it up together', async () => {
    await etcd.stop();
    for (const controller of both) controller.bundle.spawn();
    for (const controller of both) await eventually(async () => (await statusOf(controller, '/healthz')) === 200);
    expectProblem(await one.api('GET', '/readyz'), 503, 'unavailable');
    expectProblem(await one.api('GET', '/v1/environments'), 503, 'store_unavailable');

    await etcd.start();
    for (const controller of both) await eventually(async () => (await statusOf(controller, '/readyz')) === 200);
    expect((await other.api('GET', '/v1/environments')).json).toHaveLength(4);
  });

  test('of 20 creates of one name, or of one route, one succeeds', async () => {
    const race = async (path, body) => {
      const replies = await Promise.all(Array.from({ length: 20 }, (_, n) => both[n % 2].api('POST', path, body())));
      return replies.map(({ status }) => status).sort();
    };
    const oneWinner = [201, ...Array(19).fill(409)];
    expect(await race('/v1/functions', () => functionBody('raced'))).toEqual(oneWinner);
    expect(one.blobs()).toHaveLength(1);
    const trigger = () => ({ metadata: { name: uniqueName() }, urlpattern: '/raced', function: { name: 'raced' } });
    expect(await race('/v1/triggers/http', trigger)).toEqual(oneWinner);
  });

  test('a frozen etcd gives 503s, and an open watch goes on after it', async () => {
    const watch = await openWatch(one, '');
    etcd.freeze();
    const replies = await Promise.all([
      one.api('GET', '/v1/functions'),
      one.api('POST', '/v1/functions', functionBody()),
      one.api('DELETE', '/v1/secrets/any'),
      one.api('GET', '/v1/watch'),
    ]).finally(() => etcd.thaw());
    for (const reply of replies) expectProblem(reply, 503, 'store_unavailable');
    const { name } = await eventually(() => other.createFunction('a'));
    await eventually(() => watch.events.some((event) => event.name === name)).finally(watch.close);
  });

  test('after a compaction an old revision is gone, but the latest still starts a watch', async () => {
    const old = await revision();
    await one.createFunction('a');
    await one.createFunction('b');
    const latest = await revision();
    const unrelated = () => callEtcd('put', { key: btoa('unrelated'), value: '' });
    await unrelated();
    await callEtcd('compaction', { revision: (await unrelated()).header.revision, physical: true });
    // A controller that has just started remembers no history of its own.
    await other.bundle.stop();
    await other.bundle.start();

    expectProblem(await other.api('GET', `/v1/watch?revision=${old}`), 410, 'revision_gone');
    const watch = await openWatch(other, `?revision=${latest}`);
    const { name } = await one.createFunction('c');
    await eventually(() => watch.events.length > 0).finally(watch.close);
    expect(watch.events).toMatchObject([{ name }]);
  });

  test('a controller with other files, or an older format, refuses to start', async () => {
    await stranger.prepare({ 'etcd-url': etcd.url });
    await expect(stranger.bundle.start()).rejects.toThrow('belong to different installations');
    await callEtcd('put', { key: btoa('/fission/identity'), value: btoa('{"format": 3}') });
    await expect(stranger.bundle.start()).rejects.toThrow('the store has format 3');
  });
});
