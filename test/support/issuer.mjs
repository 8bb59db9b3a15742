import { exportJWK, generateKeyPair, SignJWT } from 'jose';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';

export const AUDIENCE = 'orders-api';

async function newKey(alg) {
  const { privateKey, publicKey } = await generateKeyPair(alg);
  return { alg, privateKey, jwk: { ...(await exportJWK(publicKey)), kid: randomUUID() } };
}

/** Starts an issuer on loopback that signs whatever claims a test asks for, which a real provider would not. */
export async function startIssuer(alg = 'ES256') {
  const server = createServer((request, response) => {
    issuer.requests.push(request.url ?? '');
    if (issuer.answer) return issuer.answer(request, response);
    const discovery = { issuer: issuer.url, jwks_uri: `${issuer.url}/keys` };
    response.end(JSON.stringify(request.url === '/keys' ? { keys: issuer.keys.map(({ jwk }) => jwk) } : discovery));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const issuer = {
    url: `http://127.0.0.1:${server.address().port}`,
    /** The first one signs. */
    keys: [await newKey(alg)],
    requests: [],
    /** If set, this answers in the issuer's place. */
    answer: undefined,
    sign(claims = {}, header = {}) {
      const [{ privateKey, jwk }] = issuer.keys;
      const usual = { iss: issuer.url, aud: AUDIENCE, sub: 'customer', exp: Math.floor(Date.now() / 1000) + 3600 };
      return new SignJWT({ ...usual, ...claims }).setProtectedHeader({ alg, kid: jwk.kid, ...header }).sign(privateKey);
    },
    async rotate({ keepOld = false } = {}) {
      issuer.keys = [await newKey(alg), ...(keepOld ? issuer.keys : [])];
    },
    close() {
      server.close().closeAllConnections();
    },
  };
  return issuer;
}
