import { PlatformError } from '../../../api/errors.js';
import { backOffMs } from '../policies/back-off.js';

/** How many instances in a row may be lost, through no proven fault of the code, before callers are refused. */
const TOLERATED_LOSSES = 5;
const MEMORY_MS = 300_000;

/** A version's run of failures to get an instance, and the pause that follows from it. */
export class Failures {
  /** The code has loaded, and has not failed to since. */
  proven = false;
  private loads = 0;
  private mishaps = 0;
  private mishapAt = -Infinity;
  private earlyExits = 0;
  private exitedAt = -Infinity;
  private pause: { error: PlatformError; until: number } | undefined;
  private restartAt = -Infinity;

  /** What callers are told while no instance may be started. */
  refusal(now: number): PlatformError | undefined {
    return this.pause && now < this.pause.until ? this.pause.error : undefined;
  }

  /** Why the last attempts have failed, until one succeeds. */
  get cause(): string | undefined {
    return this.pause?.error.message;
  }

  /** Whether an instance that no call waits for may be started. */
  mayRestart(now: number): boolean {
    return now >= this.restartAt;
  }

  worthKeeping(now: number): boolean {
    return now < Math.max(this.pause?.until ?? -Infinity, this.restartAt) + MEMORY_MS;
  }

  loaded(): void {
    this.proven = true;
    this.loads = this.mishaps = 0;
    this.pause = undefined;
  }

  /** A call has reached the code. */
  served(): void {
    this.earlyExits = 0;
  }

  loadFailed(error: PlatformError, now: number): void {
    this.proven = false;
    // Instances that were started together fail together, and count once.
    if (!this.refusal(now)) this.pause = { error, until: now + backOffMs(++this.loads) };
  }

  /** A claimed instance was dead, or the platform failed. The pause never grows, since the code is not to blame. */
  mishap(cause: string, claimedAt: number, now: number): void {
    // Instances that loaded side by side may have met one fault, such as a bad load pack, and count once.
    if (claimedAt < this.mishapAt) return;
    this.mishapAt = now;
    if (++this.mishaps < TOLERATED_LOSSES) return;
    this.pauseFor(new PlatformError('no_capacity', `No instance could be prepared: ${cause}`), now);
  }

  /** Refuses callers for a moment, for a cause that is not the code. */
  pauseFor(error: PlatformError, now: number): void {
    this.pause = { error, until: now + backOffMs(1) };
  }

  /** An instance ended by itself soon after it had loaded. */
  exitedEarly(cause: string, loadedAt: number, now: number): void {
    // Instances that ran side by side may have met one fate, such as the loss of their node, and count once.
    if (loadedAt < this.exitedAt) return;
    this.exitedAt = now;
    this.restartAt = now + backOffMs(this.earlyExits++);
    if (this.earlyExits < TOLERATED_LOSSES) return;
    const error = new PlatformError('function_load_failed', `Its instances end as soon as they have loaded: ${cause}`);
    this.pause = { error, until: now + backOffMs(this.earlyExits - TOLERATED_LOSSES + 1) };
  }
}
