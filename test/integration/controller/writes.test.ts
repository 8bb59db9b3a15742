import { expect, test } from '@jest/globals';
import { expectInvalid } from '../../support/api.js';
import { useLoneController } from './lone-controller.js';

const controller = useLoneController();
const api = controller.api.bind(controller);

test('a cascade spares the triggers that are moved to another function while it runs', async () => {
  const other = { name: (await controller.createFunction('other')).name };
  for (let round = 0; round < 3; round++) {
    const { name } = await controller.createFunction('old');
    const created = Array.from({ length: 40 }, (_, index) => controller.createRoute(`/${name}/${index}`, name));
    const paths = (await Promise.all(created)).map((route) => `/v1/triggers/http/${route.name}`);
    const move = (path: string) => api('PATCH', path, { function: other });
    const [first, deletion, rest] = await Promise.all([
      Promise.all(paths.slice(0, 20).map(move)),
      api('DELETE', `/v1/functions/${name}?cascade=true`),
      Promise.all(paths.slice(20).map(move)),
    ]);
    expect(deletion.status).toBe(204);
    const reads = await Promise.all(paths.map((path) => api('GET', path)));
    expect(reads.map(({ status }) => status)).toEqual([...first, ...rest].map(({ status }) => status));
  }
});

test('a multipart PATCH without a named part is refused', async () => {
  const path = `/v1/functions/${(await controller.createFunction('old')).name}`;
  const headers = { 'content-type': 'multipart/form-data; boundary=edge' };
  for (const body of ['', '--edge\r\n\r\nnew\r\n--edge--\r\n']) {
    expectInvalid(await api('PATCH', path, undefined, { headers, body }), 'body');
  }
  expect((await api('GET', `${path}/versions`)).json).toHaveLength(1);
});

test('a secret has no rollback, to its only version either', async () => {
  const { uid } = await controller.write('POST', '/v1/secrets', { metadata: { name: 'vault' }, data: { A: 'b' } });
  for (const body of [{}, { uid }]) {
    const reply = await api('POST', '/v1/secrets/vault/rollback', body);
    expectInvalid(reply, 'uid');
    expect(reply.json.detail).toContain('keeps no old versions');
  }
});
