import { PlatformError } from '../../../api/errors.js';
import { MAX_CALL_DEPTH } from '../../../api/protocol/calls.js';
import type { Caller } from '../../../api/protocol/pool.js';
import type { ProxiedCall } from './proxied-call.js';

/** This many unanswered calls of unknown depth go through at once. */
const FREE_CALLS = 64;
/** A loop that branches would grow too large before its rounds were up. */
const MAX_CALLS = 1000;
/** A loop has this long to unwind, in which it can add no call. */
const CUT_MS = 10_000;

export interface CycleCall {
  call: ProxiedCall;
  caller: Caller;
  /** The depth is unknown if the caller has not said which call it is serving. */
  depth: number | undefined;
}

/**
 * Holds the unanswered calls to one function that may be part of a loop, and finds a loop among those of unknown depth.
 * Past `FREE_CALLS` they are let through in rounds. A fan-out, however wide, is over after a round or two, but a loop
 * has a new call for every round, and answers none.
 */
export class Cycle {
  readonly open = new Map<ProxiedCall, CycleCall>();
  /** One of the calls was last seen to be answered at this time. */
  progressAt = -Infinity;
  private unknown = 0;
  private rounds = 0;
  private held: (() => void)[] = [];
  private cutUntil = -Infinity;

  constructor(readonly callee: string) {}

  admit(one: CycleCall): Promise<void> | undefined {
    // A queued call is routed again when its function changes.
    if (this.open.has(one.call)) return undefined;
    if (one.depth === undefined) this.count();
    this.open.set(one.call, one);
    return one.depth !== undefined || this.unknown <= FREE_CALLS ? undefined : this.hold();
  }

  nextRound(): void {
    this.sweep();
    if (this.held.length > 0) this.rounds++;
    for (const release of this.held.splice(0)) release();
  }

  private count(): void {
    if (this.unknown >= FREE_CALLS) this.sweep();
    const now = performance.now();
    if (this.rounds >= MAX_CALL_DEPTH || this.unknown >= MAX_CALLS) this.cutUntil = now + CUT_MS;
    if (now < this.cutUntil) {
      throw new PlatformError(
        'loop_detected',
        `Calls to "${this.callee}" keep coming from functions that it calls, and are not answered, so they seem to go ` +
          'round in a loop. If they do not, pass the X-Fission-Call-Depth header on with each.',
      );
    }
    this.unknown++;
  }

  private hold(): Promise<void> {
    return new Promise((resolve) => this.held.push(resolve));
  }

  private sweep(): void {
    for (const { call, depth } of this.open.values()) {
      if (!call.answered) continue;
      this.open.delete(call);
      this.progressAt = performance.now();
      this.rounds = 0;
      if (depth === undefined && --this.unknown === 0) this.cutUntil = -Infinity;
    }
  }
}
