import { Inject, Injectable } from '@nestjs/common';
import { HttpClient } from '../../../api/clients/http-client.js';
import { messageOf } from '../../../api/errors.js';
import { INTERNAL_PATH } from '../../../api/protocol/internal.js';
import { CONFIG, type Config } from '../../platform/config/config.js';
import { Health } from '../../platform/health/health.js';
import { Log } from '../../platform/logging/log.js';

const SYNC_TIMEOUT_MS = 4000;

/** The other roles of this process. A write is answered only once they act on it. */
@Injectable()
export class LocalRoles {
  private readonly peers: HttpClient[];

  constructor(
    @Inject(CONFIG) { roles, routerAdminUrl, poolmgrUrl, token }: Config,
    private readonly health: Health,
    private readonly log: Log,
  ) {
    this.peers = [
      ...(roles.includes('router') ? [new HttpClient('router', routerAdminUrl, token)] : []),
      ...(roles.includes('poolmgr') ? [new HttpClient('pool manager', poolmgrUrl, token)] : []),
    ];
  }

  /** Never fails: the write is stored, and a role that lags catches up by itself. */
  async reach(revision: number): Promise<void> {
    const call = { method: 'POST', json: { revision: String(revision) }, timeoutMs: SYNC_TIMEOUT_MS };
    await Promise.all(
      this.peers.map((peer) =>
        peer.done(INTERNAL_PATH.sync, call).catch((error: unknown) => {
          if (!this.health.stopping) this.log.warn(`A write was answered before it was in force: ${messageOf(error)}`);
        }),
      ),
    );
  }
}
