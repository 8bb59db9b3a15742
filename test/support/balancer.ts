import { once } from 'node:events';
import { type AddressInfo, connect, createServer, type Socket } from 'node:net';

/** Spreads connections over replicas on loopback and passes over those that refuse, as a Kubernetes Service does. */
export async function startBalancer() {
  const ports: number[] = [];
  const sockets = new Set<Socket>();
  let turn = 0;

  function relay(client: Socket, candidates: number[]) {
    const [port, ...others] = candidates;
    if (port === undefined || client.destroyed) return void client.destroy();
    const retry = () => relay(client, others);
    const upstream = connect({ port, host: '127.0.0.1', noDelay: true }).once('error', retry);
    upstream.once('connect', () => {
      upstream.off('error', retry).on('error', () => client.destroy());
      client.once('close', () => upstream.destroy());
      client.pipe(upstream).pipe(client);
    });
  }

  const server = createServer({ noDelay: true }, (client) => {
    sockets.add(client.on('error', () => client.destroy()).once('close', () => sockets.delete(client)));
    const first = turn++ % ports.length;
    relay(client, [...ports.slice(first), ...ports.slice(0, first)]);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');

  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    add: (url: string) => ports.push(Number(new URL(url).port)),
    /** New connections avoid it; those it has stay. */
    remove: (url: string) => ports.splice(ports.indexOf(Number(new URL(url).port)), 1),
    close() {
      server.close();
      for (const socket of sockets) socket.destroy();
    },
  };
}
