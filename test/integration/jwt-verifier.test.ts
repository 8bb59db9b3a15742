import { afterEach, beforeEach, expect, jest, test } from '@jest/globals';
import { SignJWT, UnsecuredJWT } from 'jose';
import { MAX_KEY_AGE_MS, REFRESH_AFTER_MS } from '../../src/modules/platform/jwt/issuer-keys.js';
import { JwtVerifier } from '../../src/modules/platform/jwt/jwt-verifier.js';
import { AUDIENCE, startIssuer } from '../support/issuer.mjs';
import { eventually } from '../support/wait.mjs';

let issuer: any;
let verifier: JwtVerifier;
let failures: string[];
let skipped: number;

const verify = async (token: string | Promise<string>) => verifier.verify(await token, AUDIENCE);
const inSeconds = (seconds: number) => Math.floor(Date.now() / 1000) + seconds;

beforeEach(async () => {
  issuer = await startIssuer();
  failures = [];
  skipped = 0;
  verifier = new JwtVerifier({ issuer: issuer.url, onFetchError: (message) => failures.push(message) });
  const now = performance.now.bind(performance);
  jest.spyOn(performance, 'now').mockImplementation(() => now() + skipped);
});

afterEach(() => {
  jest.restoreAllMocks();
  issuer.close();
});

test('tokens share one fetch, and are then known without waiting, for their audience and until they expire', async () => {
  const token = await issuer.sign({ aud: ['other', AUDIENCE], exp: inSeconds(100) });
  expect(verifier.known(token, AUDIENCE)).toBeUndefined();
  await Promise.all([verify(token), verify(issuer.sign())]);
  expect(issuer.requests).toEqual(['/.well-known/openid-configuration', '/keys']);
  expect(verifier.known(token, AUDIENCE)?.claims.sub).toBe('customer');
  expect(verifier.known(token, 'third')).toBeUndefined();
  jest.spyOn(Date, 'now').mockReturnValue(Date.now() + 101_000);
  await expect(verify(token)).rejects.toThrow('has expired');
});

test.each([
  [{ iss: 'https://other.test' }, 'another issuer'],
  [{ aud: `${AUDIENCE}-2` }, 'another audience'],
  [{ exp: undefined }, 'no "exp"'],
  [{ exp: inSeconds(-1) }, 'has expired'],
  [{ nbf: inSeconds(3000) }, '"nbf"'],
  [{ sub: undefined }, 'no "sub"'],
])('refuses the claims %j', async (claims, reason) => {
  const refusal = { code: 'unauthorized', message: expect.stringContaining(reason) };
  await expect(verify(issuer.sign(claims))).rejects.toMatchObject(refusal);
});

test('refuses what is unsigned, signed with a shared secret, altered or no JWT', async () => {
  const claims = { iss: issuer.url, aud: AUDIENCE, sub: 'admin', exp: inSeconds(100) };
  const unsigned = new UnsecuredJWT(claims).encode();
  const shared = await new SignJWT(claims).setProtectedHeader({ alg: 'HS256' }).sign(new Uint8Array(32));
  const altered = (await issuer.sign()).split('.').with(1, unsigned.split('.')[1]).join('.');
  for (const token of [unsigned, shared, altered, 'a.b.c', ''])
    await expect(verify(token)).rejects.toMatchObject({ code: 'unauthorized' });
});

test('a new key works at once, and the withdrawn one ends with it', async () => {
  const old = await issuer.sign();
  await verify(old);
  await issuer.rotate();
  await verify(issuer.sign());
  await expect(verify(old)).rejects.toMatchObject({ code: 'unauthorized' });
});

test('a token without a key id is tried with each key', async () => {
  const token = await issuer.sign({}, { kid: undefined });
  await issuer.rotate({ keepOld: true });
  expect((await verify(token)).claims.sub).toBe('customer');
});

test('a withdrawn key is noticed in the background', async () => {
  const token = await issuer.sign();
  await verify(token);
  await issuer.rotate();
  skipped = REFRESH_AFTER_MS;
  expect(verifier.known(token, AUDIENCE)).toBeDefined();
  await eventually(() => !verifier.known(token, AUDIENCE));
});

test('known keys outlast a short outage, but not a long one', async () => {
  const token = await issuer.sign();
  await verify(token);
  issuer.answer = (_request, response) => response.writeHead(500).end();
  skipped = REFRESH_AFTER_MS;
  await verify(issuer.sign());
  skipped = MAX_KEY_AGE_MS;
  await expect(verify(token)).rejects.toMatchObject({ code: 'unavailable' });
  expect(failures).toEqual([expect.stringContaining('it answered 500')]);

  issuer.answer = undefined;
  skipped += 1000;
  await verify(token);
});

test.each([
  ['is not a JSON object', (response) => response.end('private text')],
  ['larger than 256 KiB', (response) => response.end('private text'.repeat(30_000))],
  ['names another issuer', (response) => response.end('{"issuer":"private text"}')],
  ['redirects more than', (response) => response.writeHead(302, { location: '/again' }).end()],
  ['other than an http URL', (response) => response.writeHead(302, { location: 'data:,{}' }).end()],
  ['took too long', (response) => response.write('{')],
])('only the log says that a document fails with: %s', async (cause, answer) => {
  issuer.answer = (_request, response) => answer(response);
  await expect(verify(issuer.sign())).rejects.toThrow("its issuer's keys could not be fetched.");
  expect(failures).toEqual([expect.stringContaining(cause)]);
  expect(failures[0]).not.toContain('private');
});
