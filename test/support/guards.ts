import { once } from 'node:events';
import { WebSocket } from 'ws';
import { type Platform, type Reply, uniqueName } from './platform.js';

export const withKey = (key: string, more: object = {}) => ({ headers: { 'x-api-key': key, ...more } });
export const withToken = (token: string) => ({ headers: { authorization: `Bearer ${token}` } });

/** Stores API keys, and returns the `auth` of a route that takes them. */
export async function createKeys(platform: Platform, data: Record<string, string>) {
  const { name } = await platform.write('POST', '/v1/secrets', { metadata: { name: uniqueName('keys') }, data });
  return { apiKeys: { secret: name as string } };
}

/** Makes some calls at once, and counts their answers by status. */
export async function tally(count: number, call: (index: number) => Promise<Reply>): Promise<Record<number, number>> {
  const counts: Record<number, number> = {};
  for (const { status } of await Promise.all(Array.from({ length: count }, (_, index) => call(index))))
    counts[status] = (counts[status] ?? 0) + 1;
  return counts;
}

/** A function that accepts any WebSocket, and whose first message says what the handshake held. */
export const GREETER = `const { createHash } = require('node:crypto');
module.exports = require('node:http').createServer((request, response) => response.end()).on('upgrade', (request, socket) => {
  const key = request.headers['sec-websocket-key'] + '258EAFA5-E914-47DA-95CA-C5AB0DC85B11';
  const text = Buffer.from(JSON.stringify({ url: request.url, headers: request.headers }));
  socket.on('error', () => {}).write('HTTP/1.1 101 Switching Protocols\\r\\nConnection: Upgrade\\r\\nUpgrade: websocket\\r\\n' +
    'Sec-WebSocket-Accept: ' + createHash('sha1').update(key).digest('base64') + '\\r\\n\\r\\n');
  socket.end(Buffer.concat([Buffer.from([0x81, 126, text.length >> 8, text.length & 255]), text]));
});`;

/** Resolves with the greeter's message, and rejects with the status of a refused handshake. */
export async function greeting(url: string, options: object = {}): Promise<any> {
  const socket = new WebSocket(url.replace(/^http/, 'ws'), options);
  const [message] = await once(socket, 'message');
  socket.terminate();
  return JSON.parse(String(message));
}
