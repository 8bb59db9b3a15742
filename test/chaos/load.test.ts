// Runs against the installation that the runner names, such as a cluster, or else against one of its own.
import { expect, test } from '@jest/globals';
import { Client } from 'undici';
import { usePrivatePlatform, useSharedPlatform } from '../support/platform.js';

const CLIENTS = 500;
const DURATION_MS = 30_000;
const CLIENT_TIMEOUT_MS = 20_000;
const MAX_CALLS_EACH = 20_000;

const platform = process.env.FISSION_TEST_TARGET ? useSharedPlatform() : usePrivatePlatform();

test(`${CLIENTS} clients on one cold function get no error`, async () => {
  const { path } = await platform.deploy('module.exports = async ({ request }) => request.query.id;');
  const outcomes: Record<string, number> = {};
  const deadline = Date.now() + DURATION_MS;

  async function run(index: number) {
    const client = new Client(platform.target.routerUrl, {
      headersTimeout: CLIENT_TIMEOUT_MS,
      bodyTimeout: CLIENT_TIMEOUT_MS,
      connectTimeout: CLIENT_TIMEOUT_MS,
    });
    for (let count = 0; count < MAX_CALLS_EACH && Date.now() < deadline; count++) {
      const id = `${index}-${count}`;
      const outcome = await client
        .request({ method: 'GET', path: `${path}?id=${id}`, idempotent: false })
        .then(async ({ statusCode, body }) => ((await body.text()) === id ? 'ok' : `status ${statusCode}`))
        .catch((error) => error.code);
      outcomes[outcome] = (outcomes[outcome] ?? 0) + 1;
    }
    await client.close();
  }

  await Promise.all(Array.from({ length: CLIENTS }, (_, index) => run(index)));
  process.stderr.write(`${CLIENTS} clients: ${JSON.stringify(outcomes)}\n`);
  expect(outcomes).toEqual({ ok: expect.any(Number) });
});
