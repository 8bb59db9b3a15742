import type { Endpoint } from '../../../api/protocol/pool.js';
import { Connections } from './connections.js';

const BUSY_STEP_MS = 10;
/** Long enough for a dying process to have closed its port, so that the next call is refused and not lost. */
const CRASH_PAUSE_MS = 50;
/** The pool manager takes a suspect out of the set within milliseconds, and puts it back if it is healthy. */
const SUSPECT_MS = 1000;
/** By then the pool manager has removed the instance, or the fault has passed. */
const SHUN_MS = 2000;
/** How often a router with a queue leaves a place open: for long enough that one which is backing off tries it. */
const TURN_MS = 2000;
const OPEN_MS = 2 * BUSY_STEP_MS;

/** What the router does about an instance that has let a call down. */
export type Penalty = 'back-off' | 'pause' | 'suspect' | 'shun';

/** One instance, as this router sees it. */
export class Instance {
  readonly connections: Connections;
  inFlight = 0;
  /** The most calls that it gets for now, below the function's own limit. */
  ceiling = Infinity;
  /** Taken for gone, although the pool manager still lists it. */
  shunned = false;
  private timer: NodeJS.Timeout | undefined;
  private turnSince = performance.now();
  private silence: NodeJS.Timeout | undefined;

  constructor(
    readonly endpoint: Endpoint,
    /** Called when a penalty has eased. */
    private readonly onRoom: () => void,
  ) {
    this.connections = new Connections(endpoint);
  }

  /** To be called while the call that earned the penalty still counts as in flight. */
  penalize(penalty: Penalty, limit: number): void {
    if (this.shunned) return;
    if (penalty === 'back-off') {
      // Other routers hold the rest of its places. Those that this one holds are its own to use again.
      this.holdAt(Math.min(this.ceiling, this.inFlight - 1), BUSY_STEP_MS * (0.5 + Math.random()), 1, limit);
      return;
    }
    if (penalty === 'suspect') {
      this.holdAt(0, SUSPECT_MS, 1, limit);
      return;
    }
    this.connections.closeIdle();
    this.shunned = penalty === 'shun';
    this.holdAt(0, this.shunned ? SHUN_MS : CRASH_PAUSE_MS, 1, limit);
  }

  /** The pool manager lists it again. */
  reinstate(): void {
    if (this.shunned) return;
    clearTimeout(this.timer);
    this.ceiling = Infinity;
  }

  /** For a place that has just come free. Filled at once each time, it would never reach another router's queue. */
  shareIfDue(limit: number): void {
    const now = performance.now();
    if (now - this.turnSince < TURN_MS || this.ceiling <= this.inFlight) return;
    this.turnSince = now;
    this.holdAt(this.inFlight, OPEN_MS, 1, limit);
  }

  /** Calls back unless the instance answers some call within the time. A wait that has begun is left to run. */
  expectAnswer(ms: number, onSilence: () => void): void {
    this.silence ??= setTimeout(() => {
      this.silence = undefined;
      onSilence();
    }, ms).unref();
  }

  answered(): void {
    if (!this.silence) return;
    clearTimeout(this.silence);
    this.silence = undefined;
  }

  close(): void {
    clearTimeout(this.timer);
    clearTimeout(this.silence);
    this.connections.closeIdle();
  }

  /** The ceiling rises in doubling steps, so that a whole queue is not sent only to be refused again. */
  private holdAt(ceiling: number, ms: number, step: number, limit: number): void {
    this.ceiling = ceiling;
    clearTimeout(this.timer);
    this.timer = setTimeout(() => {
      this.shunned = false;
      if (ceiling + step >= limit) this.ceiling = Infinity;
      else this.holdAt(ceiling + step, BUSY_STEP_MS, step * 2, limit);
      this.onRoom();
    }, ms).unref();
  }
}
