import { expect, test } from '@jest/globals';
import { type Outgoing, requestHead } from './request-head.js';

const headOf = (parts: Partial<Outgoing>) =>
  requestHead(
    { method: 'GET', url: '/a?b', lines: '', headers: ['host', 'shop'], length: 0, ...parts },
    'http://10.0.0.1:8888',
  );

test("a request without a host gets the instance's", () => {
  expect(headOf({ headers: ['X-A', 'é'] })).toBe(
    'GET /a?b HTTP/1.1\r\nhost: 10.0.0.1:8888\r\nX-A: é\r\nconnection: keep-alive\r\n\r\n',
  );
});

test.each([
  ['GET', 0, []],
  ['POST', 0, ['content-length: 0']],
  ['DELETE', 5, ['content-length: 5']],
  ['POST', undefined, ['transfer-encoding: chunked']],
])('a %s with a body of length %s is framed by that alone', (method, length, framing) => {
  const lines = headOf({ method, length, headers: ['host', 'shop', 'Content-Length', '9'] })?.split('\r\n');
  expect(lines?.filter((line) => /^(content-length|transfer-encoding)/i.test(line))).toEqual(framing);
});

test.each([
  ['GET', 0, 'keep-alive'],
  ['POST', 5, 'keep-alive'],
  ['HEAD', 0, 'close'],
  ['GET', 5, 'close'],
  ['DELETE', undefined, 'close'],
])('a %s with a body of length %s asks for %s', (method, length, connection) => {
  expect(headOf({ method, length })).toContain(`\r\nconnection: ${connection}\r\n`);
});

test.each<Partial<Outgoing>>([
  { url: '/a b' },
  { url: 'a' },
  { url: '/名' },
  { headers: ['host', '['] },
  { headers: ['x', 'a\r\ny: b'] },
  { headers: ['x: y', 'a'] },
])('%j cannot be written', (parts) => {
  expect(headOf(parts)).toBeUndefined();
});
