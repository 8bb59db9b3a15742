import { request } from 'undici';
import { Platform, uniqueName } from '../../support/platform.js';

/** Makes a token. `holder` is the installation as its holder sees it. */
export async function makeToken(admin: Platform, role: string, namespaces: string[]) {
  const name = uniqueName('token');
  const { token } = await admin.write('POST', '/v1/tokens', { metadata: { name }, role, namespaces });
  return { name, token, path: `/v1/tokens/${name}`, holder: new Platform({ ...admin.target, token }) };
}

/** Opens an answer that does not end by itself, and counts its bytes. */
export async function openStream({ target, authorization }: Platform, path: string, url = target.controllerUrl) {
  const { statusCode: status, body } = await request(url + path, { headers: authorization });
  const stream = { status, bytes: 0, ended: false, close: () => void body.destroy() };
  body.on('data', (chunk) => (stream.bytes += chunk.length)).on('error', () => {});
  body.on('close', () => (stream.ended = status === 200));
  return stream;
}
