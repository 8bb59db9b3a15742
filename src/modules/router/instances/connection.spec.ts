import { afterEach, expect, test } from '@jest/globals';
import { once } from 'node:events';
import { type AddressInfo, createServer, type Socket } from 'node:net';
import { Connection } from './connection.js';

const OK = 'HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok';

const cleanUps: (() => unknown)[] = [];
afterEach(() => {
  for (const cleanUp of cleanUps.splice(0)) cleanUp();
});

/** A connection to a server that answers each request with the request's own text, and closes after a lone "!". */
async function setUp(native = true) {
  const sockets: Socket[] = [];
  const server = createServer((socket) => {
    sockets.push(socket);
    socket.on('data', (data) => (String(data) === '!' ? socket.destroy() : socket.write(data)));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const connection = new Connection({
    id: 'a',
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    native,
  });
  cleanUps.push(
    () => connection.destroy(),
    () => server.close(),
  );
  const call = (text: string, wantsMore = true) =>
    new Promise<{ sent: boolean; body?: string; failed?: true }>((resolve) => {
      let [sent, body] = [false, ''];
      connection.start({
        method: 'GET',
        onReady(socket) {
          sent = true;
          socket.write(text);
        },
        onHead: () => (body = ''),
        onData(chunk) {
          body += String(chunk);
          return wantsMore;
        },
        onComplete: () => resolve({ sent, body }),
        onError: () => resolve({ sent, failed: true }),
      });
    });
  return { server, sockets, call };
}

test('one socket carries call after call, even if an answer ended while its reader was behind', async () => {
  const { sockets, call } = await setUp();
  expect([await call(OK, false), await call(OK)]).toEqual(Array(2).fill({ sent: true, body: 'ok' }));
  expect(sockets).toHaveLength(1);
});

test('a failure tells whether the request was sent, and it is not sent again', async () => {
  const { server, sockets, call } = await setUp();
  await call(OK);
  expect([await call('!'), sockets.length]).toEqual([{ sent: true, failed: true }, 1]);
  server.close();
  expect(await call(OK)).toEqual({ sent: false, failed: true });
});

test.each([
  ['closes it', (socket: Socket) => socket.end()],
  ['answers unasked', (socket: Socket) => socket.write(OK.replace(/ok$/, 'no'))],
])('an idle socket is replaced when the server %s', async (_, disturb) => {
  const { sockets, call } = await setUp();
  await call(OK);
  disturb(sockets[0]);
  await once(sockets[0], 'close');
  expect([await call(OK), sockets.length]).toEqual([{ sent: true, body: 'ok' }, 2]);
});

test.each(['Connection: close', 'Keep-Alive: timeout=2'])('no call follows an answer with %s', async (header) => {
  const { sockets, call } = await setUp();
  await call(OK.replace('\r\n', `\r\n${header}\r\n`));
  expect([await call(OK), sockets.length]).toEqual([{ sent: true, body: 'ok' }, 2]);
});

test("the router is the one to close an idle socket to another's image", async () => {
  const { sockets, call } = await setUp(false);
  await call(OK);
  await once(sockets[0], 'end');
  expect([await call(OK), sockets.length]).toEqual([{ sent: true, body: 'ok' }, 2]);
});
