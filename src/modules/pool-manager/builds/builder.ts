import { Inject, Injectable } from '@nestjs/common';
import { randomBytes } from 'node:crypto';
import { PlatformError } from '../../../api/errors.js';
import type { PendingVersion } from '../../../api/protocol/internal.js';
import type { VersionRef } from '../../../api/protocol/pool.js';
import { signTicket, type Ticket } from '../../../api/protocol/ticket.js';
import { idOf, installationId } from '../../../api/resources/identity.js';
import { ticketKey } from '../../platform/auth/role-keys.js';
import { CONFIG, type Config } from '../../platform/config/config.js';
import { Backend } from '../backends/backend.js';
import { Catalog } from '../catalog/catalog.js';
import { Versions } from '../instances/versions.js';
import type { LogTail } from '../logs/log-tail.js';
import { TICKET_MARGIN_MS } from '../pools/generic-pool.js';
import { notServed } from '../pools/pool-problems.js';
import { Lookups } from '../scaling/lookups.js';
import { within } from '../waiting.js';

/** A verified version has this long to go live, or to become a canary, before it loses its instance. */
const GOING_LIVE_MS = 5000;
/** A deploy waits this long for its version's load pack, and then goes live without one. */
const PACK_WAIT_MS = 15_000;

/** Builds a pending version on the backend, and verifies that it loads. */
@Injectable()
export class Builder {
  constructor(
    private readonly backend: Backend,
    private readonly catalog: Catalog,
    private readonly versions: Versions,
    private readonly lookups: Lookups,
    @Inject(CONFIG) private readonly config: Config,
  ) {}

  async build(pending: PendingVersion, log: LogTail, cancelled: AbortSignal): Promise<void> {
    const { namespace, uid, environment: name } = pending;
    if (!this.catalog.serves(name, namespace)) await this.catalog.read(pending);
    const settings = this.catalog.environment(installationId(name));
    if (!settings) throw new PlatformError('function_load_failed', `The environment "${name}" no longer exists.`);
    if (!this.catalog.serves(name, namespace)) throw notServed(name, namespace);

    const { buildTimeout: timeoutSeconds } = this.config;
    const id = `build-${randomBytes(6).toString('hex')}`;
    const expires = Date.now() + timeoutSeconds * 1000 + TICKET_MARGIN_MS;
    const ticket = (purpose: Ticket['purpose']): string =>
      signTicket({ ...idOf(pending), uid, purpose, instance: id, expires }, ticketKey(this.config));
    const deadline = new AbortController();
    const timer = setTimeout(() => deadline.abort(), timeoutSeconds * 1000);
    try {
      await this.backend.build({
        ...pending,
        id,
        settings,
        timeoutSeconds,
        fetchTicket: ticket('build'),
        uploadTicket: ticket('upload'),
        signal: AbortSignal.any([cancelled, deadline.signal]),
        output: (line) => log.append({ ...line, instance: id, uid }),
      });
    } catch (error) {
      if (!deadline.signal.aborted) throw error;
      const detail = `The build did not finish within ${timeoutSeconds} s (--build-timeout).`;
      throw new PlatformError('function_load_failed', detail);
    } finally {
      clearTimeout(timer);
    }
  }

  /** Loads the version into an instance, which stays and serves if the version goes live. */
  async verify(ref: VersionRef, cancelled: AbortSignal): Promise<void> {
    const version = this.versions.activate(await this.catalog.read(ref));
    await this.lookups.instancesOf(version, cancelled);
    version.postponeRetirement(PACK_WAIT_MS);
    // With its pack stored first, no cold call to the version has to do without one.
    await within(Promise.all(version.inState('serving').map(({ id }) => this.backend.prepared(id))), PACK_WAIT_MS);
    version.postponeRetirement(GOING_LIVE_MS);
  }
}
