import { lookup } from 'node:dns/promises';
import { isIP } from 'node:net';
import { networkInterfaces } from 'node:os';
import { Agent, buildConnector, type Dispatcher } from 'undici';
import { HEADER } from '../../../../api/headers.js';
import { hostOf, type OwnPorts, portOf, type Surroundings, whyForbidden } from './address-rule.js';

const CONNECT_TIMEOUT_MS = 5000;
const MAX_QUEUED_LOOKUPS = 100;

async function resolve(host: string): Promise<string[]> {
  try {
    return (await lookup(host, { all: true })).map(({ address }) => address);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'ENOTFOUND') return [];
    throw error;
  }
}

const interfaces = (): string[] =>
  Object.values(networkInterfaces()).flatMap((entries = []) => entries.map(({ address }) => address));

/** Node looks names up on two threads, and a lookup cannot be cancelled. So one namespace gets one thread at most. */
function oneAtATime(): Surroundings['resolve'] {
  let last: Promise<unknown> = Promise.resolve();
  let queued = 0;
  return (host) => {
    if (isIP(host) !== 0) return Promise.resolve([host]);
    if (queued >= MAX_QUEUED_LOOKUPS) return Promise.reject(new Error('too many names are being looked up'));
    queued++;
    const addresses = last.then(() => resolve(host)).finally(() => queued--);
    last = addresses.catch(() => undefined);
    return addresses;
  };
}

/** Returns what fetches one namespace's keys. It connects only to the addresses that it has just checked. */
export function issuerDispatcher(config: OwnPorts, instanceUrls: () => string[]): Dispatcher {
  const around = { resolve: oneAtATime(), interfaces, instanceUrls };
  const connect = async (options: buildConnector.Options, done: buildConnector.Callback): Promise<void> => {
    const addresses = await around.resolve(hostOf(options));
    if (addresses.length === 0) throw new Error('its name is unknown');
    const reason = await whyForbidden(addresses, portOf(options), config, around);
    if (reason !== undefined) throw new Error(reason);
    const checked = addresses.map((address) => ({ address, family: isIP(address) }));
    buildConnector({
      timeout: CONNECT_TIMEOUT_MS,
      autoSelectFamily: true,
      lookup: (_host, _options, found) => process.nextTick(found, null, checked),
    })(options, done);
  };
  const agent = new Agent({
    // No connection is kept, so each fetch is checked anew and an idle namespace holds no socket.
    pipelining: 0,
    connect: (options, done) => void connect(options, done).catch((error: unknown) => done(error as Error, null)),
  });
  // An Ingress or a node's port leads to a router by an address that it cannot know, so routers refuse this header.
  return agent.compose((dispatch) => (options, handler) => {
    const headers = { ...(options.headers as Record<string, string>), [HEADER.keyFetch]: '1' };
    return dispatch({ ...options, headers }, handler);
  });
}
