import 'reflect-metadata';
import { afterAll, beforeAll, expect, jest, test } from '@jest/globals';
import { Module } from '@nestjs/common';
import { once } from 'node:events';
import { type AddressInfo, createServer } from 'node:net';
import { request } from 'undici';
import { WebSocket } from 'ws';
import { bindPorts } from '../../../src/modules/platform/bind-ports.js';
import { readSettings } from '../../../src/modules/platform/config/read-settings.js';
import { Health } from '../../../src/modules/platform/health/health.js';
import { startRole } from '../../../src/modules/platform/role-app.js';
import { Backend, Leadership } from '../../../src/modules/pool-manager/backends/backend.js';
import { PoolManagerModule } from '../../../src/modules/pool-manager/pool-manager.module.js';
import { role } from '../../../src/modules/pool-manager/role.js';
import { WITNESS } from '../../support/instances.js';
import { expectProblem, send, usePrivatePlatform } from '../../support/platform.js';
import { FakeBackend } from '../../support/pool-manager/fake-backend.js';
import { freePorts } from '../../support/processes.mjs';
import { eventually } from '../../support/wait.mjs';

// The holder is a real installation. The standby runs in this process, on a leadership that the test decides.
const platform = usePrivatePlatform({ flags: { token: 'secret' } });
const leadership: any = {
  acquire: (onLost) => new Promise((win) => Object.assign(leadership, { win, onLost })),
  release: jest.fn(async () => {}),
};
let app;
let url: string;

@Module({
  providers: [
    { provide: Backend, useValue: new FakeBackend() },
    { provide: Leadership, useValue: leadership },
  ],
  exports: [Backend, Leadership],
})
class TestBackend {}

beforeAll(async () => {
  leadership.holderUrl = platform.target.poolmgrUrl;
  const args = ['poolmgr', '--poolmgr-port=0', '--token=secret', `--controller-url=${platform.target.controllerUrl}`];
  const { config, ports } = await bindPorts(readSettings(args, {}));
  const health = new Health();
  const log: any = { debug() {}, info() {}, warn() {}, error() {} };
  const definition = { ...role, module: () => PoolManagerModule.on(TestBackend) };
  app = await startRole(definition, { config, log, health, controlPort: ports.poolmgrPort });
  health.enter('running');
  url = config.poolmgrUrl;
  await eventually(async () => (await send(`${url}/readyz`)).status === 200);
});
afterAll(() => leadership.release.mock.calls.length > 0 || app.close());

const lookUp = (json, base = url) =>
  send(`${base}/v1/getServiceForFunction`, { json, headers: platform.authorization });

async function openStream() {
  const socket = new WebSocket(`${url.replace('http', 'ws')}/v1/routers/stream`, { headers: platform.authorization });
  const [snapshot] = await once(socket, 'message');
  return { socket, epoch: JSON.parse(String(snapshot)).epoch };
}

test('while the holder is quiet, a request waits for its successor', async () => {
  const [dead] = await freePorts(1);
  Object.assign(leadership, { holderUrl: `http://127.0.0.1:${dead}`, holderIsQuiet: true });
  setTimeout(() => Object.assign(leadership, { holderUrl: platform.target.poolmgrUrl, holderIsQuiet: false }), 300);
  expect((await send(`${url}/v1/environments/node/pool`, { headers: platform.authorization })).status).toBe(200);
});

test('a standby is ready, and forwards lookups, errors and followed logs', async () => {
  const ref = await platform.createFunction(`console.log('loaded'); ${WITNESS}`);
  const { body } = await request(`${url}/v1/functions/${ref.name}/logs?follow=true`, {
    headers: platform.authorization,
  });
  const forwarded = await lookUp(ref);
  expect(forwarded.json.url).toBe((await lookUp(ref, platform.target.poolmgrUrl)).json.url);
  expect(String((await once(body, 'data'))[0])).toContain('loaded');
  body.on('error', () => {}).destroy();
  expectProblem(await lookUp({ name: 'nothing' }), 404, 'not_found');
  expectProblem(await send(`${url}/v1/getServiceForFunction`, { json: ref }), 401, 'unauthorized');
  expect((await send(`${url}/metrics`, { headers: platform.authorization })).text).toContain(
    'fission_poolmgr_leader 0',
  );
});

test('with the holder gone it answers 503', async () => {
  leadership.holderUrl = `http://127.0.0.1:${(await freePorts(1))[0]}`;
  expectProblem(await lookUp({ name: 'f' }), 503, 'unavailable');
  await expect(openStream()).rejects.toThrow('503');
  leadership.holderUrl = platform.target.poolmgrUrl;
});

test.each([
  ['request', () => lookUp({ name: 'f' })],
  ['stream', () => openStream()],
])('a %s to a holder that has gone silent ends, on both sides, when another takes its place', async (_, open) => {
  const silent = createServer().listen(0, '127.0.0.1');
  await once(silent, 'listening');
  leadership.holderUrl = `http://127.0.0.1:${(silent.address() as AddressInfo).port}`;
  const stuck = open();
  const [socket] = await once(silent, 'connection');
  leadership.holderUrl = platform.target.poolmgrUrl;
  await Promise.all([expect(stuck).rejects.toThrow(/closed|reset|hang up/i), once(socket.resume(), 'close')]);
  silent.close();
});

test('on taking over it cuts forwarded streams, and answers what waited meanwhile', async () => {
  const ref = await platform.createFunction(WITNESS);
  const before = await openStream();
  expect(before.epoch).toBe((await lookUp(ref)).json.epoch);
  const cut = once(before.socket, 'close');

  leadership.holderUrl = undefined;
  const arrived = once(app.getHttpServer(), 'request');
  const waiting = lookUp(ref);
  await arrived;
  leadership.win();
  const { json } = await waiting;
  await cut;
  const after = await openStream();
  after.socket.close(1000);
  expect(json).toMatchObject({ url: 'http://i1', epoch: after.epoch });
});

test('it exits on losing the role, and releases it on a stop', async () => {
  const exit = jest.spyOn(process, 'exit').mockImplementation((() => {}) as never);
  leadership.onLost();
  expect(exit).toHaveBeenCalledWith(1);
  exit.mockRestore();
  await app.close();
  expect(leadership.release).toHaveBeenCalledTimes(1);
});
