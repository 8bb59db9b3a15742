import { describe, expect, test } from '@jest/globals';
import { expectProblem, send, usePrivatePlatform } from '../support/platform.js';

const CONTROL_PORTS = ['controllerUrl', 'poolmgrUrl', 'routerAdminUrl'] as const;

describe('without a token', () => {
  const platform = usePrivatePlatform();

  test.each(CONTROL_PORTS)('%s refuses a foreign Host or Origin', async (port) => {
    const url = `${platform.target[port]}/v1/functions`;
    for (const headers of [
      { host: 'rebound.example' },
      { origin: 'https://page.example' },
      { origin: 'null' },
      { origin: platform.target.routerUrl },
    ]) {
      expectProblem(await send(url, { headers, json: {} }), 403, 'forbidden');
    }
  });

  test("the controller's own pages may call it, by either name", async () => {
    const { port } = new URL(platform.target.controllerUrl);
    for (const host of [`localhost:${port}`, `127.0.0.1:${port}`]) {
      const reply = await platform.api('GET', '/v1/functions', undefined, {
        headers: { host, origin: `http://${host}` },
      });
      expect(reply.status).toBe(200);
    }
  });
});

describe('with a token', () => {
  const platform = usePrivatePlatform({ flags: { token: 'right' } });

  test.each(CONTROL_PORTS)('%s refuses a missing or wrong one', async (port) => {
    for (const path of ['/v1/functions', '/internal/sync', '/docs/%2e%2e%2fv1/functions']) {
      for (const headers of [{}, { authorization: 'Bearer wrong' }, { authorization: 'right' }]) {
        expectProblem(await send(platform.target[port] + path, { headers }), 401, 'unauthorized');
      }
    }
  });

  test('the right one works under any Host; the spec and the pages need none', async () => {
    const reply = await platform.api('GET', '/v1/functions', undefined, { headers: { host: 'fission.example' } });
    expect(reply.status).toBe(200);
    for (const path of ['/openapi.json', '/docs', '/console/']) {
      expect([path, (await send(platform.target.controllerUrl + path)).status]).toEqual([path, 200]);
    }
  });

  test('the public port needs none', async () => {
    expectProblem(await platform.call('/nothing'), 404, 'route_not_found');
  });
});
