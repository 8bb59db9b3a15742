import { expect, test } from '@jest/globals';
import { once } from 'node:events';
import request from 'supertest';
import { WebSocket } from 'ws';
import { WITNESS } from '../support/instances.js';
import { expectProblem, send, useSharedPlatform } from '../support/platform.js';
import { eventually } from '../support/wait.mjs';

const platform = useSharedPlatform();
const { poolmgrUrl } = platform.target;
const PATH = '/v1/getServiceForFunction';
const lookUp = (json: unknown) => send(poolmgrUrl + PATH, { json, headers: platform.authorization });
const stream = (headers: Record<string, string>) =>
  new WebSocket(`${poolmgrUrl.replace('http', 'ws')}/v1/routers/stream`, { headers });

test('a lookup gives the URL of an instance that serves the version, and the same one again', async () => {
  const ref = await platform.createFunction(WITNESS);
  const { body } = await request(poolmgrUrl).post(PATH).set(platform.authorization).send(ref).expect(200);
  expect(body).toMatchObject({ ...ref, coldStart: { loadMs: expect.any(Number) } });
  const headers = { 'x-fission-function-uid': ref.uid, 'x-fission-credential': body.instances[0].credential };
  const answer = await send(body.url, { headers });
  expect(answer.json).toMatchObject({ most: 1 });

  const again = await lookUp({ name: ref.name });
  expect([again.json.url, again.json.coldStart]).toEqual([body.url, undefined]);
  const [instance, ...others] = await platform.instances(ref.name);
  expect([instance, others]).toMatchObject([{ uid: ref.uid, url: body.url, state: 'serving' }, []]);
  expect(instance[platform.target.backend === 'process' ? 'pid' : 'pod']).toBeDefined();
});

test('a lookup of nothing is 404, and a malformed one names its fields', async () => {
  const { name } = await platform.createFunction(WITNESS);
  expectProblem(await lookUp({ name: 'no-such-function' }), 404, 'not_found');
  expectProblem(await lookUp({ name, uid: '00000000-0000-4000-8000-000000000000' }), 404, 'not_found');
  const malformed = await lookUp({ name: 'a/b', uid: 7, avoid: 'x' });
  expectProblem(malformed, 400, 'invalid_argument');
  expect(malformed.json.errors.map(({ field }) => field)).toEqual(['name', 'uid', 'avoid']);
  for (const json of [null, [], 'text']) expectProblem(await lookUp(json), 400, 'invalid_argument');
  expect(await platform.instances(name)).toEqual([]);
});

test("the routers' stream starts with a snapshot, and then tells of each new instance", async () => {
  const ref = await platform.createFunction(WITNESS);
  const socket = stream(platform.authorization);
  const messages: any[] = [];
  socket.on('message', (data) => messages.push(JSON.parse(String(data))));
  try {
    await once(socket, 'open');
    const { epoch, instances } = (await lookUp(ref)).json;
    const { set } = await eventually(() => messages.find(({ set }) => set?.uid === ref.uid) ?? false);
    expect([messages[0], set]).toMatchObject([{ type: 'snapshot', epoch }, { instances }]);
  } finally {
    socket.close(1000);
  }
});

test('the stream is refused to a web page without the token', async () => {
  const [error] = await once(stream({ origin: 'http://example.test' }), 'error');
  expect(error.message).toMatch(platform.target.token ? /401/ : /403/);
});
