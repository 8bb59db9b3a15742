import { Inject, Injectable } from '@nestjs/common';
import { hasCode } from '../../../api/errors.js';
import { HEADER } from '../../../api/headers.js';
import { INTERNAL_PATH } from '../../../api/protocol/internal.js';
import type { VersionQuery } from '../../../api/protocol/pool.js';
import { FUNCTION_DEFAULTS } from '../../../api/resources/defaults.js';
import { idKey, keyOf } from '../../../api/resources/identity.js';
import { CONFIG, type Config } from '../../platform/config/config.js';
import { EventFeed } from '../../storage/resources/event-feed.js';
import { ResourceStore } from '../../storage/resources/resource-store.js';

/** The router's own limits end a call with a better error, so ours are this much longer. */
const MARGIN_SECONDS = 10;

/** Says how to ask a router's admin port for one call. */
export interface Invocation {
  path: string;
  headers: Record<string, string>;
  /** A router answers within this time. */
  timeLimitMs: number;
}

/** The controller reaches a function only this way: through a router, which needs to ask nothing back. */
@Injectable()
export class InvocationService {
  constructor(
    private readonly resources: ResourceStore,
    private readonly events: EventFeed,
    @Inject(CONFIG) private readonly config: Config,
  ) {}

  /** Throws `not_found`. While the store is down the call is still made, since the router may know the function. */
  async prepare(target: VersionQuery, path: string): Promise<Invocation> {
    const reads = [this.resources.get(keyOf('function', target), target.uid), this.events.revision()] as const;
    const [stored, revision] = await Promise.all(reads).catch((error: unknown) => {
      if (hasCode(error, 'store_unavailable')) return [undefined, undefined] as const;
      throw error;
    });
    const { timeoutSeconds } = stored?.version.resource ?? FUNCTION_DEFAULTS;
    return {
      path: `${INTERNAL_PATH.invoke}/${idKey(target)}${path}`,
      headers: {
        ...(target.uid !== undefined && { [HEADER.version]: target.uid }),
        // People call what they have just deployed, so the router first waits until it knows this revision.
        ...(revision !== undefined && { [HEADER.revision]: String(revision) }),
      },
      timeLimitMs: (this.config.instanceWait + timeoutSeconds + MARGIN_SECONDS) * 1000,
    };
  }
}
