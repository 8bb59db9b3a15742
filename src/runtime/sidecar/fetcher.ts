import { readdirSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { connect } from 'node:net';
import path from 'node:path';
import { PlatformError } from '../../api/errors.js';
import { isSameSecret } from '../../api/protocol/credential.js';
import type { FetcherOrder, FetcherState, Specialization } from '../../api/protocol/fetcher.js';
import { idOf } from '../../api/resources/identity.js';
import { directSupply } from '../fetcher/code-supply.js';
import type { Peer } from '../fetcher/peer.js';
import { RuntimeClient } from '../fetcher/runtime-client.js';
import { CODE_NAME, specialize } from '../fetcher/specialize.js';

/** Anything in the cluster can reach a fetcher, and each ticket costs the controller a request. */
const MAX_TICKETS_IN_CHECK = 32;
const NO_VERSION = { namespace: '', name: '', uid: '' };
/** The pool manager gives up far sooner. This ends a load that a pool manager has left behind. */
const SPECIALIZE_TIMEOUT_MS = 3600_000;
/** A runtime that takes longer is busy, not gone. */
const CHECK_TIMEOUT_MS = 500;
/** A plain runtime cannot be asked what it holds, so it is watched: a restart closes its port for longer than this. */
const PLAIN_WATCH_MS = 250;

export interface FetcherSettings {
  controller: Peer;
  instance: string;
  folder: string;
  runtimePort: number;
  /** Routers will call the runtime at this address. */
  address: string;
  /** The runtime is known to be ours. */
  native: boolean;
}

/** A sidecar starts generic, and is then used for one version only. */
export class Fetcher {
  /** This resolves once the loaded version has a load pack, or has failed to get one. */
  prepared: Promise<void> = Promise.resolve();
  private current: FetcherState = { phase: 'starting' };
  private readonly runtime: RuntimeClient;
  private ticketsInCheck = 0;
  private credential: string | undefined;
  private watch: NodeJS.Timeout | undefined;

  constructor(private readonly settings: FetcherSettings) {
    this.runtime = new RuntimeClient(`http://127.0.0.1:${settings.runtimePort}`);
    // This container's predecessor left these. The function can write here, so nothing more is believed.
    if (readdirSync(settings.folder).some((name) => name.startsWith(CODE_NAME))) this.fail();
  }

  get state(): FetcherState {
    return this.current;
  }

  get usesPacks(): boolean {
    return this.runtime.packs !== undefined;
  }

  /** Tells whether a request that shows this may learn what the pod holds. */
  trusts(credential: unknown): boolean {
    return this.credential === undefined || isSameSecret(credential, this.credential);
  }

  /** Looks at the runtime, and brings `state` up to date. */
  async check(): Promise<void> {
    const before = this.current;
    if (before.phase === 'loading' || before.phase === 'failed') return;
    const seen = await this.look(before.phase === 'specialized' ? before.native : this.settings.native);
    if (this.current !== before || seen === 'silent') return;
    if (before.phase === 'specialized') {
      if (seen === 'closed' || (seen !== 'open' && seen.uid !== before.uid)) this.fail();
    } else if (typeof seen === 'object' && seen.uid !== undefined) this.fail();
    else this.current = { phase: seen === 'closed' ? 'starting' : 'generic' };
  }

  async specialize(order: FetcherOrder): Promise<Specialization> {
    this.refuseIfUsed();
    if (this.ticketsInCheck >= MAX_TICKETS_IN_CHECK) {
      throw new PlatformError('too_many_requests', 'Too many tickets are being checked.');
    }
    const { controller, instance, folder } = this.settings;
    const claimed = { ...NO_VERSION };
    const downloads = path.join(folder, `${CODE_NAME}.downloads`);
    const background: Promise<unknown>[] = [];
    this.ticketsInCheck++;
    try {
      const { specialization: result, prepared } = await specialize({
        ...{ controller, instance, folder, ...order },
        supply: directSupply(downloads),
        onBackground: (work) => background.push(work),
        runtime: this.runtime,
        signal: AbortSignal.timeout(SPECIALIZE_TIMEOUT_MS),
        onRedeemed: (manifest) => {
          this.refuseIfUsed();
          this.credential = order.credential;
          this.current = { phase: 'loading', ...Object.assign(claimed, idOf(manifest), { uid: manifest.uid }) };
        },
      });
      this.current = {
        phase: 'specialized',
        ...claimed,
        native: result.native,
        takesCredential: result.takesCredential,
      };
      if (!result.native) this.watch = setInterval(() => void this.check(), PLAIN_WATCH_MS);
      this.prepared = prepared;
      controller.release();
      void Promise.all(background)
        .then(() => rm(downloads, { recursive: true, force: true }))
        .catch(() => undefined)
        .then(() => controller.closeIdle());
      return result;
    } catch (error) {
      if (claimed.uid !== '') this.fail();
      throw error;
    } finally {
      this.ticketsInCheck--;
    }
  }

  private refuseIfUsed(): void {
    if ('uid' in this.current) throw new PlatformError('in_use', 'This instance has been claimed already.');
  }

  private fail(): void {
    const { namespace, name, uid } = 'uid' in this.current ? this.current : NO_VERSION;
    this.current = { phase: 'failed', namespace, name, uid };
    clearInterval(this.watch);
  }

  /** A plain image may run its function on any request, so it only ever gets a bare connection. */
  private async look(native: boolean): Promise<{ uid?: string } | 'open' | 'closed' | 'silent'> {
    const signal = AbortSignal.timeout(CHECK_TIMEOUT_MS);
    try {
      if (native) return await this.runtime.probe(signal);
      return await new Promise((resolve, reject) => {
        const socket = connect({ host: this.settings.address, port: this.settings.runtimePort, signal }, () => {
          socket.destroy();
          resolve('open');
        }).on('error', reject);
      });
    } catch (error) {
      const cause = (error instanceof PlatformError ? error.cause : error) as NodeJS.ErrnoException | undefined;
      return cause?.code === 'ECONNREFUSED' ? 'closed' : 'silent';
    }
  }
}
