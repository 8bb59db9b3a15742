// What a function can do that would make a stopping runtime lose or garble a call.
import { expect, test } from '@jest/globals';
import { existsSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { describeWith, testWith } from '../../support/needs.js';
import { useRuntimes } from '../../support/runtime.js';
import { eventually } from '../../support/wait.mjs';
import { exchange, openWire } from '../../support/wire.js';

const node = useRuntimes('node');
const python = useRuntimes('python');

test('an answer that is shorter than it said is cut at once, so that nothing can complete it', async () => {
  const code = `module.exports = (request, response) => response.writeHead(200, { 'content-length': 20 }).end('short');`;
  const wire = openWire((await node.serve(code, { signature: 'http' })).url);
  wire.socket.write('HEAD / HTTP/1.1\r\nhost: a\r\n\r\n');
  await eventually(() => wire.received.endsWith('\r\n\r\n'));
  wire.socket.write('GET / HTTP/1.1\r\nhost: a\r\n\r\n');
  await wire.closed;
  expect(wire.received).toMatch(/\r\n\r\nshort$/);
});

test.each([1, 20])('a backlog of %i that builds up while the last work blocks is refused', async (length) => {
  const runtime = await node.serve(`const fs = require('node:fs');
    module.exports = async () => {
      process.emit('SIGTERM');
      process.once('beforeExit', () => {
        fs.writeFileSync(__filename + '.blocked', '');
        while (!fs.existsSync(__filename + '.go'));
      });
      return __filename;
    };`);
  const file = (await exchange(runtime.url, ['GET / HTTP/1.1', 'host: a'])).split('\r\n\r\n')[1];
  await eventually(() => existsSync(`${file}.blocked`));
  const wires = Array.from({ length }, () => openWire(runtime.url));
  for (const { socket } of wires) await new Promise((sent) => socket.write('GET / HTTP/1.1\r\nhost: a\r\n\r\n', sent));
  writeFileSync(`${file}.go`, '');
  await Promise.all(wires.map(({ closed }) => closed));
  for (const { received } of wires) expect(received).toMatch(/^HTTP\/1.1 503 .*\r\nx-fission-refused: draining/);
});

describeWith('python', 'the Python runtime', () => {
  testWith('linux', 'the port is closed during the hooks, though a forked child holds it', async () => {
    const runtime = await python.start();
    const gate = path.join(runtime.folder, 'gate');
    await runtime.load(`
import atexit, os, time
def wait():
    while os.path.isdir(${JSON.stringify(runtime.folder)}) and not os.path.exists(${JSON.stringify(gate)}): time.sleep(0.02)
if os.fork() == 0:
    wait()
    os._exit(0)
atexit.register(wait)
atexit.register(print, "in the hooks", flush=True)
def main(): return "fine"
`);
    runtime.child.stdin.end();
    await runtime.waitForLog('in the hooks');
    await expect(runtime.call()).rejects.toMatchObject({ code: 'ECONNREFUSED' });
    writeFileSync(gate, '');
    expect(await runtime.exited).toBe(0);
  });
});
