import { Injectable } from '@nestjs/common';
import { ControllerClient } from '../../../api/clients/controller-client.js';
import { hasCode, messageOf, PlatformError } from '../../../api/errors.js';
import { Log } from '../../platform/logging/log.js';

export const CONTROLLER_TIMEOUT_MS = 4000;
const CHECK_EVERY_MS = 1000;

/** Whether code can be fetched. While it cannot, claiming an instance would only waste it. */
@Injectable()
export class Reachability {
  /** Set while the controller or its store is down. */
  outage: PlatformError | undefined;
  private checking: Promise<void> | undefined;
  private checkedAt = -Infinity;

  constructor(
    private readonly controller: ControllerClient,
    private readonly log: Log,
  ) {}

  /** Brings `outage` up to date. Callers share one request; it never rejects. */
  check(): Promise<void> {
    this.checking ??= this.ask().finally(() => {
      this.checking = undefined;
      this.checkedAt = performance.now();
    });
    return this.checking;
  }

  /** A `check` that may be asked for on every tick. */
  checkSoon(): void {
    if (performance.now() - this.checkedAt >= CHECK_EVERY_MS) void this.check();
  }

  private async ask(): Promise<void> {
    try {
      await this.controller.revision(AbortSignal.timeout(CONTROLLER_TIMEOUT_MS));
      if (this.outage) this.log.info('The controller answers again');
      this.outage = undefined;
    } catch (error) {
      if (!this.outage) this.log.warn(`No instance can be started for now: ${messageOf(error)}`);
      this.outage = hasCode(error, 'store_unavailable') ? error : new PlatformError('unavailable', messageOf(error));
    }
  }
}
