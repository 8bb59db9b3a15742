import { type BeforeApplicationShutdown, Inject, Injectable, type OnApplicationBootstrap } from '@nestjs/common';
import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../../../api/errors.js';
import { CONFIG, type Config } from '../../platform/config/config.js';
import { Log } from '../../platform/logging/log.js';
import { BlobSweep } from '../../storage/upkeep/blob-sweep.js';
import { Uploads } from '../functions/code/uploads.js';

/** Soon enough for a laptop that never runs for long, and late enough to stay out of the start. */
const FIRST_SWEEP_MS = 30_000;

/** Removes what crashes left behind, once in each grace period. */
@Injectable()
export class Sweeper implements OnApplicationBootstrap, BeforeApplicationShutdown {
  private readonly stopped = new AbortController();

  constructor(
    private readonly blobs: BlobSweep,
    private readonly uploads: Uploads,
    private readonly log: Log,
    @Inject(CONFIG) private readonly config: Config,
  ) {}

  onApplicationBootstrap(): void {
    void this.run(this.config.sweepGrace * 1000);
  }

  beforeApplicationShutdown(): void {
    this.stopped.abort();
  }

  private async run(graceMs: number): Promise<void> {
    const { signal } = this.stopped;
    for (let wait = Math.min(FIRST_SWEEP_MS, graceMs); ; wait = graceMs) {
      try {
        await sleep(wait, undefined, { signal });
        const before = new Date(Date.now() - graceMs);
        await this.uploads.discardOlder(before);
        const removed = await this.blobs.run(before);
        if (removed > 0) this.log.info(`Removed ${removed} files that no version refers to`);
      } catch (error) {
        if (signal.aborted) return;
        this.log.warn(`The sweep of unused files is put off: ${messageOf(error)}`);
      }
    }
  }
}
