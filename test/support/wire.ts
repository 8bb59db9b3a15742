import { once } from 'node:events';
import { createServer, type RequestListener } from 'node:http';
import { type AddressInfo, connect } from 'node:net';
import { WebSocket } from 'ws';

/** A connection for requests that no client library would send as they are. `received` is Latin-1. */
export function openWire(url: string) {
  const { hostname, port } = new URL(url);
  const socket = connect(Number(port), hostname);
  const wire = { socket, received: '', closed: new Promise((resolve) => socket.on('close', resolve)) };
  socket.on('data', (chunk) => (wire.received += chunk.toString('latin1'))).on('error', () => {});
  return wire;
}

/** Sends these lines and a body, and gives all that comes back until the server closes. */
export async function exchange(url: string, lines: string[], body = ''): Promise<string> {
  const wire = openWire(url);
  wire.socket.write(`${[...lines, 'Connection: close'].join('\r\n')}\r\n\r\n${body}`, 'latin1');
  await wire.closed;
  return wire.received;
}

/** An HTTP server on a free loopback port. */
export async function serve(listener: RequestListener) {
  const server = createServer(listener).listen(0, '127.0.0.1');
  await once(server, 'listening');
  const close = () => {
    server.close();
    server.closeAllConnections();
  };
  return { server, url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`, close };
}

/** A WebSocket that keeps what it is sent. A refused handshake rejects, with the status in the message. */
export async function openSocket(url: string) {
  const socket = new WebSocket(url.replace(/^http/, 'ws'));
  const messages: string[] = [];
  socket.on('message', (data) => messages.push(String(data)));
  const [[{ headers }]] = await Promise.all([once(socket, 'upgrade'), once(socket, 'open')]);
  return { socket, messages, headers };
}

/** A function that accepts WebSockets with no library: it says its URL, then answers each short text in capitals. */
export const SHOUTING_SOCKET = `
  const server = require('node:http').createServer((request, response) => response.end('plain'));
  const frame = (text) => Buffer.concat([Buffer.from([0x81, text.length]), Buffer.from(text)]);
  server.on('upgrade', (request, socket) => {
    if (request.url.endsWith('/deny')) return socket.end('HTTP/1.1 403 Forbidden\\r\\nContent-Length: 2\\r\\n\\r\\nno');
    const key = request.headers['sec-websocket-key'] + '258EAFA5-E914-47DA-95CA-C5AB0DC85B11';
    const accept = require('node:crypto').createHash('sha1').update(key).digest('base64');
    socket.write('HTTP/1.1 101 OK\\r\\nConnection: Upgrade\\r\\nUpgrade: websocket\\r\\nSec-WebSocket-Accept: ' + accept + '\\r\\n\\r\\n');
    socket.write(frame(request.url));
    socket.on('error', () => {}).on('end', () => socket.end()).on('data', (data) => {
      if (data[0] !== 0x81) return socket.end(Buffer.from([0x88, 0]));
      const text = data.subarray(6).map((byte, index) => byte ^ data[2 + (index % 4)]).toString();
      socket.write(frame(text.toUpperCase()));
    });
  });
  module.exports = server;`;
