import { Inject, Injectable } from '@nestjs/common';
import { randomBytes } from 'node:crypto';
import { PlatformError } from '../../../api/errors.js';
import type { PendingVersion } from '../../../api/protocol/internal.js';
import { signTicket, type Ticket } from '../../../api/protocol/ticket.js';
import { CONFIG, type Config } from '../../platform/config/config.js';
import { Backend } from '../backends/backend.js';
import { Catalog } from '../catalog/catalog.js';
import type { LogTail } from '../logs/log-tail.js';
import { TICKET_MARGIN_MS } from '../pools/generic-pool.js';

/** Runs one build on the backend, within the time limit. */
@Injectable()
export class Builds {
  constructor(
    private readonly backend: Backend,
    private readonly catalog: Catalog,
    @Inject(CONFIG) private readonly config: Config,
  ) {}

  async run(pending: PendingVersion, log: LogTail, cancelled: AbortSignal): Promise<void> {
    const { name, uid, environment } = pending;
    if (!this.catalog.environment(environment)) await this.catalog.read(name, uid);
    const settings = this.catalog.environment(environment);
    if (!settings)
      throw new PlatformError('function_load_failed', `The environment "${environment}" no longer exists.`);

    const { buildTimeout: timeoutSeconds, token } = this.config;
    const id = `build-${randomBytes(6).toString('hex')}`;
    const expires = Date.now() + timeoutSeconds * 1000 + TICKET_MARGIN_MS;
    const ticket = (purpose: Ticket['purpose']): string =>
      signTicket({ name, uid, purpose, instance: id, expires }, token);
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
}
