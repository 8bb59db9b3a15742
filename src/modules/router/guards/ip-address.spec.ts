import { expect, test } from '@jest/globals';
import { Peers } from '../ports/peers.js';
import { callerNetwork } from './ip-address.js';

const peers = new Peers({
  trustedProxies: [{ address: '10.0.0.0', prefix: 8, family: 'ipv4' }],
  proxyPort: 81,
  proxyHops: 2,
});

test.each([
  ['192.0.2.1', 80, '198.51.100.1', '192.0.2.1'],
  ['::ffff:192.0.2.1', 80, undefined, '192.0.2.1'],
  ['2001:db8:0:1:2:3:4:5', 80, undefined, '2001:db8:0:1'],
  ['10.0.0.1', 80, 'forged, 198.51.100.1:4711, 10.0.0.2', '198.51.100.1'],
  ['10.0.0.1', 80, '[2001:DB8::1:0:0:0:9]:4711', '2001:db8:0:1'],
  ['10.0.0.1', 80, '::ffff:c633:6401', '198.51.100.1'],
  ['10.0.0.1', 80, 'unknown', '10.0.0.1'],
  ['192.0.2.1', 81, '203.0.113.1, 198.51.100.1, 192.0.2.80', '198.51.100.1'],
])('a call from %s to port %d for %s counts for %s', (remoteAddress, localPort, chain, expected) => {
  const peer = peers.of({ remoteAddress, localPort } as any);
  expect(callerNetwork({ peer, request: { headers: { 'x-forwarded-for': chain } } as any })).toBe(expected);
});
