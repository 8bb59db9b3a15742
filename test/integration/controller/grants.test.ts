import { afterEach, expect, test } from '@jest/globals';
import { MAX_PACK_BYTES } from '../../../src/api/protocol/internal.js';
import { signTicket, verifyTicket } from '../../../src/api/protocol/ticket.js';
import { ticketKey } from '../../../src/modules/platform/auth/role-keys.js';
import { grantRequests, takeGrant } from '../../support/grants.js';
import { nextVersion, packedApp, packLine } from '../../support/packs.js';
import { expectProblem, send } from '../../support/platform.js';
import { useLoneController } from './lone-controller.js';

const TOKEN = 'test-token';
const KEY = ticketKey({ token: TOKEN, roleToken: undefined });
const controller = useLoneController({ token: TOKEN });
controller.target.token = TOKEN;
afterEach(() => controller.cleanUp());

const CODE = packedApp();
const PACK = Buffer.from('a pack');
const REPORT = { key: 'a key', note: 'all of it' };

const ticketFor = ({ name, uid }, purpose: any) =>
  signTicket({ name, uid, purpose, instance: 'one', expires: Date.now() + 60_000 }, KEY);

test("a grant alone gets its version's code, and gets and replaces its pack", async () => {
  const version = await controller.createFunction(CODE);
  const grant = await takeGrant(controller, version);
  for (let time = 0; time < 2; time++) expect((await grant.get('code')).bytes).toEqual(CODE);
  expectProblem(await grant.get('pack'), 404, 'not_found');

  expect((await grant.putPack(REPORT, PACK)).status).toBe(204);
  expect((await grant.get('pack')).bytes).toEqual(PACK);
  expectProblem(await grant.putPack(REPORT, Buffer.from('too late')), 412, 'version_mismatch');
  expect(controller.blobs()).toHaveLength(2);

  const { pack } = (await takeGrant(controller, version)).manifest;
  expect(pack).toMatchObject({ key: 'a key', size: PACK.length });
  expect((await grant.putPack({ replaces: pack.sha256, note: 'it was of no use' })).status).toBe(204);
  expect((await packLine(controller, version)).message).toBe('There is no load pack: it was of no use.');
  expect(controller.blobs()).toHaveLength(1);

  await controller.cleanUp();
  expectProblem(await grant.get('code'), 404, 'not_found');
  expectProblem(await grant.putPack(REPORT, PACK), 404, 'not_found');
  expect(controller.blobs()).toEqual([]);
});

test('neither another ticket nor the API token is a grant, and a grant is nothing else', async () => {
  const version = await controller.createFunction(CODE);
  const { grant } = (await takeGrant(controller, version)).manifest;
  const tickets = ['run', 'build', 'upload'].map((purpose) => ticketFor(version, purpose));
  for (const bearer of [...tickets, TOKEN, '', `${grant}x`]) {
    const { get, putPack } = grantRequests(controller, bearer);
    for (const reply of [await get('code'), await get('pack'), await putPack(REPORT, PACK)]) {
      expectProblem(reply, 401, 'unauthorized');
    }
  }

  const { controllerUrl } = controller.target;
  const headers = { authorization: `Bearer ${grant}`, 'content-type': 'application/gzip' };
  expectProblem(await controller.redeem(grant), 401, 'unauthorized');
  expectProblem(await send(`${controllerUrl}/v1/functions`, { headers }), 401, 'unauthorized');
  const upload = await send(`${controllerUrl}/internal/build-output`, { method: 'PUT', headers, body: PACK });
  expectProblem(upload, 401, 'unauthorized');
  // A controller of the last release redeems any ticket that passes this check and is not for an upload.
  expect(() => verifyTicket(grant, KEY)).toThrow('not signed by this installation');
});

test('a fetcher of the last release gets the code with its manifest, whether or not there is a pack', async () => {
  const version = await controller.createFunction(CODE);
  await (await takeGrant(controller, version)).putPack(REPORT, PACK);
  const { manifest, content } = await controller.redeem(ticketFor(version, 'run'));
  expect(content).toEqual(CODE);
  expect(manifest).not.toHaveProperty('grant');
});

test('a pack has a bound', async () => {
  const grant = await takeGrant(controller, await controller.createFunction(CODE));
  expectProblem(await grant.putPack(REPORT, Buffer.alloc(MAX_PACK_BYTES + 1)), 413, 'payload_too_large');
  expect(controller.blobs()).toHaveLength(1);
});

test('the reason why there is no pack is written once, however many instances give it', async () => {
  const version = await controller.createFunction(CODE);
  const grant = await takeGrant(controller, version);
  await grant.putPack({ note: 'not with this Node' });
  const first = await packLine(controller, version);
  for (let time = 0; time < 5; time++) await grant.putPack({ note: 'not with this Node' });
  expect(await packLine(controller, version)).toEqual(first);
});

test('a version keeps the pack only while it loads the same code in the same environment', async () => {
  for (const [fields, keeps] of [
    [{ env: { A: '1' } }, true],
    [{ entrypoint: 'other.js' }, false],
    [{ environment: { name: 'shell' } }, false],
  ] as const) {
    const version = await controller.createFunction(CODE);
    await (await takeGrant(controller, version)).putPack(REPORT, PACK);
    const { manifest } = await takeGrant(controller, await nextVersion(controller, version.name, fields));
    expect([fields, manifest.pack !== undefined]).toEqual([fields, keeps]);
  }
});
