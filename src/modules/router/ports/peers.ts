import { BlockList, isIPv6, type Socket } from 'node:net';
import type { Network } from '../../platform/config/options/router.js';
import type { Peer } from '../calls/request-headers.js';

/** An IPv4 caller of a port that is bound to `::` has its address in IPv6 form. */
export function addressOf(socket: Socket): string {
  return (socket.remoteAddress ?? 'unknown').replace(/^::ffff:(?=\d+\.)/, '');
}

/** Tells who is at the other end of a connection, working it out once for each. */
export class Peers {
  private readonly trusted = new BlockList();
  private readonly known = new WeakMap<Socket, Peer>();

  constructor(private readonly networks: readonly Network[] = []) {
    for (const { address, prefix, family } of networks) this.trusted.addSubnet(address, prefix, family);
  }

  of(socket: Socket): Peer {
    let peer = this.known.get(socket);
    if (!peer) {
      const address = addressOf(socket);
      const trusted = this.networks.length > 0 && this.trusted.check(address, isIPv6(address) ? 'ipv6' : 'ipv4');
      this.known.set(socket, (peer = { address, trusted }));
    }
    return peer;
  }
}
