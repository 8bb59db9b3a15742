import { type BeforeApplicationShutdown, Injectable } from '@nestjs/common';
import type { FastifyReply } from 'fastify';
import { PlatformError } from '../../../api/errors.js';
import { ALL_NAMESPACES } from '../../../api/resources/identity.js';
import { ACCESS_ENDED } from '../../platform/auth/admission.js';
import { grantsOf, type Principal } from '../../platform/auth/principal.js';
import { requestedNamespace } from '../../platform/http/requested-namespace.js';
import { FairShare } from './fair-share.js';

const MAX_OPEN = 2000;

/** A watch of `*` counts against one of its reader's own namespaces, so that it is no way to a second share. */
function shareOf(principal: Principal, namespace: string): string {
  if (namespace !== ALL_NAMESPACES) return namespace;
  const own = grantsOf(principal).flatMap(({ namespaces }) => namespaces);
  return own.includes(ALL_NAMESPACES) ? ALL_NAMESPACES : (own[0] ?? ALL_NAMESPACES);
}

/** Watches and followed logs never end by themselves. This bounds their number, and ends them at shutdown. */
@Injectable()
export class OpenStreams implements BeforeApplicationShutdown {
  private readonly open = new Set<AbortController>();
  private readonly ofUsers = new FairShare(MAX_OPEN, 'streams', 5);
  /** Routers must be able to watch, whatever users have open. */
  private readonly ofRoles = new FairShare(MAX_OPEN, 'streams', 5);
  private stopping = false;

  get size(): number {
    return this.open.size;
  }

  /** Returns a signal that aborts when the answer closes, or has to. */
  track({ raw: response, request: { principal, query } }: FastifyReply): AbortSignal {
    if (this.stopping) throw new PlatformError('unavailable', 'The controller is stopping.');
    if (response.destroyed) return AbortSignal.abort();
    const places = principal.type === 'platform' ? this.ofRoles : this.ofUsers;
    const share = shareOf(principal, requestedNamespace(query));
    places.take(share);
    const stream = new AbortController();
    this.open.add(stream);
    response.once(ACCESS_ENDED, () => stream.abort());
    response.once('close', () => {
      places.release(share);
      this.open.delete(stream);
      stream.abort();
    });
    return stream.signal;
  }

  beforeApplicationShutdown(): void {
    this.stopping = true;
    for (const stream of this.open) stream.abort();
  }
}
