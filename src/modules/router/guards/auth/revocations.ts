import { Injectable, type OnModuleInit } from '@nestjs/common';
import { digestOfKey } from '../../../../api/protocol/api-keys.js';
import { Poller } from '../../../platform/scheduling/poller.js';
import type { InboundRequest } from '../../calls/inbound-request.js';
import { MutableRouter } from '../../routes/mutable-router.js';
import { ApiKeyStore, type KeyRing } from './api-key-store.js';

const CHECK_MS = 1000;
/** The key of a call was not taken at the last check. */
const REFUSED = 'refused';

interface OpenCall {
  readonly inbound: InboundRequest;
  abort(): void;
}

/**
 * Cuts a WebSocket or a streamed answer once its route no longer takes the API key that opened it. It has to fail two
 * checks in a row, so an ordinary answer can finish, and a route that is being replaced loses no socket.
 */
@Injectable()
export class Revocations implements OnModuleInit {
  /** A call is kept with the keys that it was last found among, so its key is hashed again only when those change. */
  private readonly calls = new Map<OpenCall, KeyRing['keys'] | typeof REFUSED>();

  constructor(
    private readonly router: MutableRouter,
    private readonly apiKeys: ApiKeyStore,
    private readonly poller: Poller,
  ) {}

  onModuleInit(): void {
    this.poller.every('revocations', CHECK_MS, () => {
      for (const call of this.calls.keys()) this.check(call);
    });
  }

  /** Only a call that stays open is watched. Entering every call in the map would add a third to its CPU time. */
  watch(call: OpenCall): void {
    if (call.inbound.clearance?.identity?.isKey) this.calls.set(call, undefined);
  }

  forget(call: OpenCall): void {
    this.calls.delete(call);
  }

  private check(call: OpenCall): void {
    const { target, request, clearance } = call.inbound;
    const before = this.calls.get(call);
    const route = this.router.find(target, request.method ?? '');
    const keys = route && this.apiKeys.keysOf(route);
    const isOpenToAll = route !== undefined && !route.trigger.auth;
    const isTaken = keys && (keys === before || keys.identities.has(digestOfKey(keys.salt, clearance?.apiKey ?? '')));
    if (isOpenToAll || isTaken) this.calls.set(call, keys);
    else if (before === REFUSED) call.abort();
    else this.calls.set(call, REFUSED);
  }
}
