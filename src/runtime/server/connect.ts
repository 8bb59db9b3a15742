import type { Socket } from 'node:net';
import { net } from '../node/builtins.js';

export interface Address {
  host: string;
  port: number;
}

type Done = (error?: NodeJS.ErrnoException | null) => void;
const unlessClosed =
  (done: Done): Done =>
  (error) =>
    done(['EPIPE', 'ECONNRESET'].includes(error?.code ?? '') ? null : error);

/**
 * A server may answer, as with a 413, and close without reading the body. A failed write would destroy the socket with
 * that answer unread, so here only the reading side reports the end.
 */
export function connectToServer(address: Address): Socket {
  const socket = net.connect({ ...address, noDelay: true });
  const [write, writev] = [socket._write.bind(socket), socket._writev?.bind(socket)];
  socket._write = (chunk, encoding, done) => write(chunk, encoding, unlessClosed(done));
  socket._writev = (chunks, done) => writev?.(chunks, unlessClosed(done));
  return socket;
}

/**
 * Tells whether a server takes a connection, without sending it a request. The kernel completes one as soon as the port
 * is open, and gunicorn opens it before any worker has loaded the app. So this waits for the server to close it too.
 */
export function tryConnection(address: Address, withinMs: number): Promise<'taken' | 'reset' | 'none'> {
  return new Promise((resolve) => {
    const socket = net.connect({ ...address, timeout: Math.max(Math.ceil(withinMs), 1) });
    const finish = (outcome: 'taken' | 'reset' | 'none'): void => {
      socket.destroy();
      resolve(outcome);
    };
    socket.on('end', () => finish('taken')).on('timeout', () => finish('none'));
    socket.on('error', ({ code }: NodeJS.ErrnoException) => finish(code === 'ECONNRESET' ? 'reset' : 'none'));
    socket.resume().end();
  });
}
