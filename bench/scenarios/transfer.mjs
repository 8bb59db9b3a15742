import { createHash, randomBytes } from 'node:crypto';
import { Readable } from 'node:stream';
import { request } from 'undici';
import { eventually } from '../../test/support/wait.mjs';
import { Fission } from '../lib/fission.mjs';
import { reportAmount } from '../lib/report.mjs';
import { repeat } from '../lib/rounds.mjs';
import { watchGrowth } from '../lib/usage.mjs';

export const title = 'Large transfers';

const MIB = 2 ** 20;
const ROLES = ['controller', 'router', 'poolmgr'];

const STREAMER = `module.exports = async ({ request }) => request.query.size === undefined ? 'hello' : ({
  status: 200,
  body: (async function* () {
    const chunk = Buffer.alloc(65536);
    for (let sent = 0; sent < request.query.size; sent += chunk.length) yield chunk;
  })(),
});`;

/** Uploads a valid function of 200 MiB, and has an instance fetch and load it. */
async function upload(fission) {
  const hash = createHash('sha256');
  const filler = randomBytes(MIB / 2).toString('hex');
  function* form() {
    const resource = JSON.stringify({ metadata: { name: 'large' }, environment: { name: 'node' } });
    yield `--edge\r\ncontent-disposition: form-data; name="function"\r\n\r\n${resource}\r\n`;
    yield '--edge\r\ncontent-disposition: form-data; name="code"; filename="large.js"\r\n\r\n';
    for (const piece of ["module.exports = () => 'large'; //", ...Array(200).fill(filler)]) {
      hash.update(piece);
      yield piece;
    }
    yield '\r\n--edge--\r\n';
  }
  const headers = { 'content-type': 'multipart/form-data; boundary=edge' };
  await fission.api.done('/v1/functions', { method: 'POST', headers, body: Readable.from(form()), timeoutMs: 60_000 });
  if ((await fission.api.json('/v1/functions/large')).sha256 !== hash.digest('hex'))
    throw new Error('The upload was altered.');
  await eventually(
    async () =>
      (await (await fission.api.send('/v1/functions/large/invoke', { timeoutMs: 60_000 })).body.text()) === 'large',
  );
}

async function download(url) {
  let size = 0;
  for await (const chunk of (await request(`${url}?size=${1024 * MIB}`)).body) size += chunk.length;
  if (size !== 1024 * MIB) throw new Error(`The reply had ${size} bytes.`);
}

export async function run(defer) {
  const transfers = { '200 MiB upload and its first load': upload, '1 GiB streamed reply': (_, url) => download(url) };
  for (const [measure, transfer] of Object.entries(transfers)) {
    // A new installation each time: memory that a process has once taken would hide the next round's need.
    const rounds = await repeat(3, async () => {
      const fission = await Fission.start(defer, { split: true });
      const { url } = await fission.createWarm(STREAMER);
      const growths = ROLES.map((role) => watchGrowth(fission.installation[role].pid));
      await transfer(fission, url);
      const grown = growths.map((growth) => growth());
      await fission.installation.destroy();
      return grown;
    });
    for (const [index, role] of ROLES.entries()) {
      reportAmount(
        `${measure}: peak growth of the ${role}`,
        'MiB',
        rounds.map((grown) => grown[index]),
        { atMost: 100 },
      );
    }
  }
}
