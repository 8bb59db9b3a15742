import { asyncHooks } from '../builtins.js';
import type { Invocation } from '../server/invocation.js';

const REVIEW_EVERY_CALLS = 1000;
const BUSY_WITHIN_MS = 2000;

/**
 * Knows which call the running code belongs to. Following a call across `await` costs a tenth of a small call's CPU,
 * so it pauses while a function is busy and silent, and resumes when the function writes a line.
 */
class CallTracker {
  private readonly storage = new asyncHooks.AsyncLocalStorage<Invocation>();
  private following = true;
  private mayPause = true;
  private running: Invocation | undefined;
  private silentCalls = 0;
  private reviewedAt = Date.now();

  run(call: Invocation, work: (call: Invocation) => void): void {
    if (++this.silentCalls === REVIEW_EVERY_CALLS) this.review();
    this.running = call;
    try {
      if (this.following) this.storage.run(call, work, call);
      else work(call);
    } finally {
      this.running = undefined;
    }
  }

  current(): Invocation | undefined {
    this.following = true;
    this.silentCalls = 0;
    return this.running ?? this.storage.getStore();
  }

  /** A function that calls others must be followed, so that each of its calls can name the one that led to it. */
  followAlways(): void {
    this.mayPause = false;
  }

  /** Stops following promises until the next call. A load makes thousands, and belongs to no call. */
  rest(): void {
    this.storage.disable();
  }

  private review(): void {
    const now = Date.now();
    this.following = !this.mayPause || now - this.reviewedAt > BUSY_WITHIN_MS;
    this.reviewedAt = now;
    this.silentCalls = 0;
    if (!this.following) this.storage.disable();
  }
}

export const callTracker = new CallTracker();
