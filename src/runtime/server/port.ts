import type { Socket } from 'node:dgram';
import type { EventEmitter } from 'node:events';
import { net } from '../node/builtins.js';
import { FunctionFault } from '../node/logs/describe-error.js';

/** The kernel gives no port of this range to a connection, or to a server that asks for any. */
const PORTS = { first: 20_000, count: 10_000 };
const MAX_TRIES = 200;

const outcome = (socket: EventEmitter): Promise<boolean> =>
  new Promise((resolve) => socket.once('listening', () => resolve(true)).once('error', () => resolve(false)));

async function isFree(port: number, host: string | undefined): Promise<boolean> {
  const server = net.createServer().listen({ port, host });
  if (!(await outcome(server))) return false;
  await new Promise((resolve) => server.close(resolve));
  return true;
}

/**
 * Returns a free TCP port. Instances on one machine must not pick the same one while a server has yet to listen, or
 * one would send its calls to the other's. So each holds the UDP port of that number until it ends.
 */
export async function reservePort(): Promise<number> {
  for (let tries = 0; tries < MAX_TRIES; tries++) {
    const port = PORTS.first + Math.floor(Math.random() * PORTS.count);
    const lock: Socket = process.getBuiltinModule('node:dgram').createSocket('udp4').unref();
    const isLocked = await outcome(lock.bind(port, '127.0.0.1'));
    // macOS lets a server listen on every address while another has the port on one.
    if (isLocked && (await isFree(port, undefined)) && (await isFree(port, '127.0.0.1'))) return port;
    lock.close();
  }
  throw new FunctionFault(`No port from ${PORTS.first} to ${PORTS.first + PORTS.count - 1} is free for the server.`);
}
