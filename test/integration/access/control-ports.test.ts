import { describe, expect, test } from '@jest/globals';
import { once } from 'node:events';
import { request } from 'node:http';
import { expectProblem, send, usePrivatePlatform } from '../../support/platform.js';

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

  test('no token can be made, since it would guard nothing', async () => {
    const token = { metadata: { name: 'ci' }, role: 'viewer', namespaces: ['*'] };
    expectProblem(await platform.api('POST', '/v1/tokens', token), 403, 'forbidden');
    expect((await platform.api('GET', '/v1/login')).json).toEqual({ required: false });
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
    for (const path of ['/v1/functions', '/internal/sync', '/no/such/route']) {
      for (const headers of [{}, { authorization: 'Bearer wrong' }, { authorization: 'right' }]) {
        expectProblem(await send(platform.target[port] + path, { headers }), 401, 'unauthorized');
      }
    }
  });

  test('every operation of the API needs it, and no public page leads to one', async () => {
    const { controllerUrl } = platform.target;
    const { paths } = (await send(`${controllerUrl}/openapi.json`)).json;
    for (const [path, item] of Object.entries<object>(paths)) {
      for (const method of Object.keys(item)) {
        const reply = await send(controllerUrl + path.replace('{name}', 'node'), { method: method.toUpperCase() });
        expect([method, path, reply.status]).toEqual([method, path, path === '/v1/login' ? 200 : 401]);
      }
    }
    for (const page of ['docs', 'console']) {
      expect([401, 403, 404]).toContain((await send(`${controllerUrl}/${page}/%2e%2e%2fv1/functions`)).status);
    }
  });

  test.each([
    ['POST', '/v1/functions'],
    ['PUT', '/internal/pack'],
    ['PUT', '/internal/build-output'],
  ])('%s %s is refused before its body has arrived', async (method, path) => {
    const headers = { 'content-type': 'application/json', 'content-length': 100 };
    const unfinished = request(platform.target.controllerUrl + path, { method, headers }).on('error', () => {});
    unfinished.flushHeaders();
    const [response] = await once(unfinished, 'response');
    unfinished.destroy();
    expect(response.statusCode).toBe(401);
  });

  test("the token is no instance's ticket", async () => {
    for (const path of ['/internal/code', '/internal/pack']) {
      expectProblem(await platform.api('GET', path), 401, 'unauthorized');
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
