import { HEADER } from '../../../api/headers.js';
import { RUNTIME_ENV, RUNTIME_HEADER, SPECIALIZE_PATH, type SpecializeRequest } from '../../../api/protocol/runtime.js';
import { fs, net, os, path } from '../builtins.js';
import { listen } from './http-server.js';
import type { Language } from './language.js';

const NAME = 'warm-up';
const FROM_ROUTER = `${RUNTIME_HEADER.credential}: ${NAME}\r\n${HEADER.functionUid}: ${NAME}`;

/** A bare socket spares every instance the memory of an HTTP client. */
function exchange(port: number, start: string, body = ''): Promise<void> {
  const head = `${start}\r\nhost: localhost\r\ncontent-type: application/json\r\ncontent-length: ${Buffer.byteLength(body)}`;
  return new Promise((resolve, reject) => {
    const socket = net.connect(port, '127.0.0.1').on('error', reject).on('close', resolve);
    socket.once('data', () => socket.end()).write(`${head}\r\n\r\n${body}`);
  });
}

async function runSample(language: Language, folder: string, source: string): Promise<void> {
  const filepath = path.join(fs.mkdtempSync(folder + path.sep), 'deployarchive');
  fs.writeFileSync(filepath, source);
  const spec: SpecializeRequest = {
    filepath,
    functionName: '',
    fission: { name: NAME, uid: NAME, credential: NAME, env: {}, requestsPerInstance: 2, timeoutSeconds: 5 },
  };
  const sampler = language.loadSample ? { ...language, load: language.loadSample } : language;
  const { server, port } = await listen(sampler, { host: '127.0.0.1', port: 0 });
  try {
    await exchange(port, `POST ${SPECIALIZE_PATH} HTTP/1.1`, JSON.stringify(spec));
    await exchange(port, `GET /?a=1 HTTP/1.1\r\n${FROM_ROUTER}\r\n${HEADER.paramPrefix}id: 1`);
    await exchange(port, `POST / HTTP/1.1\r\n${FROM_ROUTER}`, '{}');
  } finally {
    server.close();
  }
}

/** A local instance starts in an empty folder of its own, which is removed even if it is killed while it warms up. */
function makeScratchFolder(home: string): string {
  const makeIn = (parent: string) => fs.mkdtempSync(path.join(parent, 'fission-warm-'));
  try {
    return makeIn(fs.readdirSync(home).length === 0 ? home : os.tmpdir());
  } catch {
    return makeIn(os.tmpdir());
  }
}

/** Takes throwaway instances through a load and their first calls. Cold, that path takes several times as long. */
export async function warmUp(language: Language): Promise<void> {
  // A call that waits already would gain nothing. Packs are tried in any case, as results depend on them.
  const awaited = process.env[RUNTIME_ENV.awaited] === '1';
  Reflect.deleteProperty(process.env, RUNTIME_ENV.awaited);
  if (!awaited) await language.preload?.();
  const home = process.cwd();
  const folder = makeScratchFolder(home);
  try {
    await language.packs?.selfTest(folder);
    for (const source of awaited ? [] : language.samples) await runSample(language, folder, source);
  } finally {
    process.chdir(home);
    fs.rmSync(folder, { recursive: true, force: true });
  }
}
