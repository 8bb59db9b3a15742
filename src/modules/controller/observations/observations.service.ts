import { Injectable } from '@nestjs/common';
import type { FastifyReply } from 'fastify';
import { parseKey, type ResourceKey } from '../../../api/resources/identity.js';
import type { Kind } from '../../../api/resources/kinds.js';
import { ResourceStore } from '../../storage/resources/resource-store.js';
import { OpenStreams } from '../http/open-streams.js';
import { type Destination, PeerProxy } from '../peers/peer-proxy.js';
import type { LogQuery } from './observation-schemas.js';

const TIMEOUT_MS = 4000;

@Injectable()
export class ObservationsService {
  constructor(
    private readonly resources: ResourceStore,
    private readonly proxy: PeerProxy,
    private readonly streams: OpenStreams,
  ) {}

  /** Has the pool manager answer a request about a resource that exists. It serves the same paths. */
  async forward(key: ResourceKey<Kind>, reply: FastifyReply, query: LogQuery = {}): Promise<void> {
    await this.resources.get(key);
    const { raw, id: requestId, routeOptions } = reply.request;
    const { namespace, name } = parseKey(key);
    const search = new URLSearchParams({ ...(query as Record<string, string>), namespace }).toString();
    const path = `${(routeOptions.url ?? '').replace(':name', name)}?${search}`;
    const signal = query.follow ? this.streams.track(reply.raw) : undefined;
    const destination: Destination = { peer: 'pool manager', path, requestId, timeoutMs: TIMEOUT_MS, signal };
    await this.proxy.forward(raw, reply.hijack().raw, destination);
  }
}
