import type { AddressInfo } from 'node:net';
import { http } from '../node/builtins.js';
import type { LoadedFunction } from '../node/server/language.js';
import { Forwarder } from './forwarder.js';
import { prepareForCommand } from './serve-command.js';
import { ServerProcess } from './server-process.js';

/** Gives a throwaway function that has taken the paths of a real server's start, and takes those of its calls. */
export async function rehearseServer(): Promise<LoadedFunction> {
  const { groups } = await prepareForCommand();
  const server = http.createServer((request, response) => request.pipe(response)).unref();
  await new Promise<void>((resolve) => server.listen(0, '127.0.0.1', resolve));
  const { port } = server.address() as AddressInfo;
  const child = new ServerProcess(groups, ['sleep', '5'], port);
  const forwarder = new Forwarder(await child.listening(5000), () => undefined);
  groups.kill(child.child);
  setTimeout(() => server.close().closeAllConnections(), 1000).unref();
  return { handle: (call) => forwarder.handle(call) };
}
