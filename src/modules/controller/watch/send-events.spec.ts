import { expect, test } from '@jest/globals';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { type AddressInfo, connect } from 'node:net';
import { sendEvents } from './send-events.js';

test('a watcher that does not read is cut, and little is buffered for it', async () => {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const client = connect((server.address() as AddressInfo).port, '127.0.0.1').on('error', () => {});
  client.pause().write('GET / HTTP/1.1\r\nhost: here\r\n\r\n');
  const [, response] = await once(server, 'request');
  const closed = new AbortController();
  response.once('close', () => closed.abort());

  let mostBuffered = 0;
  function* events(): Generator<any> {
    for (let revision = 1; revision < 2000; revision++) {
      mostBuffered = Math.max(mostBuffered, response.writableLength);
      yield { revision, resource: 'x'.repeat(60_000) };
    }
  }
  await sendEvents(response, events(), closed.signal, 50);
  client.destroy();
  server.close();

  expect(response.destroyed).toBe(true);
  expect(mostBuffered).toBeLessThanOrEqual(1024 * 1024);
});
