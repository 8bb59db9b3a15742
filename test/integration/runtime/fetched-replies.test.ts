import { afterAll, beforeAll, expect, test } from '@jest/globals';
import * as zlib from 'node:zlib';
import { found } from '../../support/need-table.mjs';
import { Runtime } from '../../support/runtime.js';
import { serve } from '../../support/wire.js';

const TEXT = 'all of it '.repeat(240);
const ENCODED = {
  gzip: zlib.gzipSync(TEXT),
  br: zlib.brotliCompressSync(TEXT),
  deflate: zlib.deflateSync(TEXT),
  // One frame with one stored block, as Node 20 cannot compress to this.
  zstd: Buffer.concat([Buffer.from('28b52ffd606008014b00', 'hex'), Buffer.from(TEXT)]),
};

const PROXY = `const ways = {
  same: (upstream) => upstream,
  clone: (upstream) => ways.wrapped(upstream.clone()),
  wrapped: (upstream) => new Response(upstream.body, upstream),
  read: async (upstream) => ({ status: 200, headers: upstream.headers, body: Buffer.from(await upstream.arrayBuffer()) }),
};
module.exports = async ({ request: { query } }) => {
  if (query.own) return new Response(require('zlib').gzipSync('own'), { headers: { 'content-encoding': 'gzip' } });
  return ways[query.way](await fetch(process.env.UPSTREAM + '/' + query.coding));
};`;

let upstream;
beforeAll(async () => {
  upstream = await serve(({ url }, response) => {
    const coding = url!.slice(1);
    response
      .writeHead(200, { 'content-encoding': coding, 'content-length': ENCODED[coding].length })
      .end(ENCODED[coding]);
  });
});
afterAll(() => upstream.close());

test.each([process.execPath, ...(found('other-nodes') ?? [])])(
  'a compressed reply that is passed on arrives whole and rightly labelled, on %s',
  async (node) => {
    const runtime = new Runtime('node', { UPSTREAM: upstream.url }, { node });
    try {
      await (await runtime.start()).load(PROXY);
      for (const [coding, encoded] of Object.entries(ENCODED)) {
        for (const way of ['same', 'clone', 'wrapped', 'read']) {
          const { headers, bytes } = await runtime.call(`/?way=${way}&coding=${coding}`);
          const expected = headers['content-encoding'] === coding ? encoded : Buffer.from(TEXT);
          expect({ way, coding, right: bytes.equals(expected) }).toEqual({ way, coding, right: true });
        }
      }
      const own = await runtime.call('/?own=1');
      expect([own.headers['content-encoding'], String(zlib.gunzipSync(own.bytes))]).toEqual(['gzip', 'own']);
    } finally {
      await runtime.destroy();
    }
  },
);
