import { once } from 'node:events';
import type { AddressInfo } from 'node:net';
import path from 'node:path';
import { FETCHER_PATH } from '../../api/protocol/fetcher.js';
import { directSupply } from '../fetcher/code-supply.js';
import { Peer } from '../fetcher/peer.js';
import { warmUp } from '../fetcher/warm-up.js';
import { createSidecarServer } from './server.js';

/** Runs just what this pod's cold call will wait for. With a load pack, that includes no unpacking. */
export async function rehearse(folder: string, usesPacks: boolean): Promise<void> {
  await warmUp(path.join(folder, '.warm-up'), {
    formats: usesPacks ? ['tar.gz', 'file'] : ['zip', 'tar.gz', 'file'],
    usesPacks,
    supply: (downloads) => ({ ...directSupply(downloads), placeLate: () => Promise.resolve() }),
  });
  await warmServer();
}

/** Has the code that takes a claim compiled before the one claim that it will ever get. */
async function warmServer(): Promise<void> {
  const server = createSidecarServer({
    state: { phase: 'generic' },
    prepared: Promise.resolve(),
    trusts: () => true,
    check: () => Promise.resolve(),
    specialize: () => Promise.resolve({ native: true, fetchMs: 0, loadMs: 0 }),
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const self = new Peer('fetcher', `http://127.0.0.1:${(server.address() as AddressInfo).port}`);
  await self.text(await self.expect(FETCHER_PATH.specialize, { method: 'POST', json: { ticket: '' } }));
  self.close();
  server.close();
}
