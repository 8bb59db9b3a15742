import { expect, test } from '@jest/globals';
import { expectProblem, send, useSharedPlatform } from '../support/platform.js';

const platform = useSharedPlatform();

test.each(['controllerUrl', 'poolmgrUrl', 'routerAdminUrl'] as const)(
  '%s serves probes without a token, and metrics with one',
  async (port) => {
    const url = platform.target[port];
    expect((await send(`${url}/healthz`)).status).toBe(200);
    expect((await send(`${url}/readyz`)).status).toBe(200);
    expect((await send(`${url}/metrics`)).status).toBe(platform.target.token ? 401 : 200);
    expect((await send(`${url}/metrics`, { headers: platform.authorization })).text).toContain(
      'process_resident_memory_bytes',
    );
  },
);

test('an unknown or malformed path on the controller gets a problem', async () => {
  expectProblem(await platform.api('GET', '/v1/nothing'), 404, 'not_found');
  expectProblem(await platform.api('GET', '/v1/functions/%zz'), 400, 'invalid_argument');
});
