import { expect } from '@jest/globals';
import { chmodSync } from 'node:fs';
import path from 'node:path';
import { SPECIALIZE_PATH } from '../../../src/api/protocol/runtime.js';
import { describeWith, testWith } from '../../support/needs.js';
import { expectProblem, send } from '../../support/platform.js';
import { preparedPython } from '../../support/python.mjs';
import { useRuntimes } from '../../support/runtime.js';

const FILES = {
  '.packages/redis.py': 'WORD = "own"',
  '.packages/libs.pth': '../libs\n',
  '.packages/json.py': 'raise RuntimeError("the standard library comes first")',
  'libs/tax.py': 'RATE = 19',
  'more/extra.py': '',
  'serve.py': `
import http.server, json, os, sys, redis, tax
if "WANTS_EXTRA" in os.environ: import extra
class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps([redis.WORD, tax.RATE, sys.prefix]).encode())
http.server.HTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()
`,
};

describeWith('python', 'a command in the Python runtime', () => {
  const { start } = useRuntimes('python');

  for (const [python, env] of [
    ['python', {}],
    ['python3', { PYTHONPATH: 'more', WANTS_EXTRA: '1' }],
    ['python', { PATH: '/absent' }],
  ] as const) {
    testWith('posix', `is handed to Node, and ${python} finds the packages with ${JSON.stringify(env)}`, async () => {
      const runtime = await start({ FISSION_RUNTIME_NODE: process.execPath });
      const json = runtime.order(FILES, { command: [python, 'serve.py'], env });
      const { status, headers } = await send(runtime.url + SPECIALIZE_PATH, { json });
      expect(status).toBe(307);
      expect(headers).toMatchObject({ location: SPECIALIZE_PATH, 'x-fission-runtime': '1', connection: 'close' });
      expect(await send(runtime.url + SPECIALIZE_PATH, { json })).toMatchObject({ status: 200 });

      const [word, rate, prefix] = JSON.parse((await runtime.call()).text);
      expect([word, rate, preparedPython().startsWith(prefix)]).toEqual(['own', 19, true]);
      runtime.child.stdin.end();
      expect(await runtime.exited).toBe(0);
    });
  }

  testWith('posix', "finds a package's script although the function sets PATH", async () => {
    const runtime = await start({ FISSION_RUNTIME_NODE: process.execPath });
    const files = { ...FILES, '.packages/bin/serve': `#!/usr/bin/env python3${FILES['serve.py']}` };
    const json = runtime.order(files, { command: ['serve'], env: { PATH: '/usr/bin:/bin' } });
    chmodSync(path.join(json.filepath, '.packages/bin/serve'), 0o755);
    expect(await send(runtime.url + SPECIALIZE_PATH, { json })).toMatchObject({ status: 307 });
    expect(await send(runtime.url + SPECIALIZE_PATH, { json })).toMatchObject({ status: 200 });
    const [word, , prefix] = JSON.parse((await runtime.call()).text);
    expect([word, preparedPython().startsWith(prefix)]).toEqual(['own', true]);
  });

  testWith('posix', 'fails the load where there is no Node', async () => {
    const runtime = await start({ FISSION_RUNTIME_NODE: '/absent/node' });
    const reply = await runtime.specialize(FILES, { command: ['python', 'serve.py'] });
    expectProblem(reply, 502, 'function_load_failed');
    expect(reply.json.detail).toMatch(/needs Node.*\/absent\/node was not found/);
  });
});
