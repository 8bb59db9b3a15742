import type { Endpoint, VersionRef } from '../../../api/protocol/pool.js';
import { Connection } from './connection.js';
import { HostWatch } from './host-watch.js';
import { type InstanceHeaders, instanceHeaders } from './instance-headers.js';

const BUSY_STEP_MS = 10;
/** A dying process has closed its port by then, so that the next call is refused and not lost. */
const CRASH_PAUSE_MS = 50;
/** The pool manager takes a suspect out of the set within milliseconds, and puts it back if it is healthy. */
const SUSPECT_MS = 1000;
/** By then the pool manager has removed the instance, or the fault has passed. */
const EJECT_MS = 2000;
/** A router with a queue leaves a slot open this often, for long enough that one which is backing off tries it. */
const SHARE_EVERY_MS = 2000;
const OPEN_MS = 2 * BUSY_STEP_MS;

/** Says what the router does about an instance on which an attempt has failed. */
export type Penalty = 'back-off' | 'pause' | 'suspect' | 'eject';

/** Holds what this router knows of one instance. */
export class Instance {
  readonly headers: InstanceHeaders;
  inFlight = 0;
  /** A penalty holds the instance to this many calls, below the function's own limit. */
  ceiling = Infinity;
  /** An ejected instance is treated as gone, although the pool manager still lists it. */
  ejected = false;
  /** A stack reuses the warmest connection and lets the others close. */
  private readonly idle: Connection[] = [];
  /** These are all the connections, idle or not. */
  private readonly connections = new Set<Connection>();
  private readonly host: HostWatch | undefined;
  private timer: NodeJS.Timeout | undefined;
  private sharedAt = performance.now();
  private answerTimer: NodeJS.Timeout | undefined;

  constructor(
    version: VersionRef,
    readonly endpoint: Endpoint,
    /** This is called when a penalty has eased. */
    private readonly onRoom: () => void,
  ) {
    this.headers = instanceHeaders(version, endpoint);
    // Another's server may take connections only between its calls, and would then look lost.
    if (!endpoint.native) return;
    this.host = new HostWatch(endpoint.url, {
      doubt: () => this.closeIdle(),
      lost: (error) => {
        for (const connection of [...this.connections]) connection.failIfSent(error);
      },
    });
  }

  /** A connection carries one call at a time, so that a failure leaves no doubt about another call. */
  acquireConnection(): Connection {
    this.host?.sent();
    return this.idle.pop() ?? new Connection(this.endpoint, this.connections);
  }

  releaseConnection(connection: Connection): void {
    this.idle.push(connection);
  }

  /** The call that earned the penalty must still count as in flight. */
  penalize(penalty: Penalty, limit: number): void {
    if (this.ejected) return;
    if (penalty === 'back-off') {
      // Other routers hold the rest of its slots. Those that this one holds are its own to use again.
      this.holdAt(Math.min(this.ceiling, this.inFlight - 1), BUSY_STEP_MS * (0.5 + Math.random()), 1, limit);
    } else if (penalty === 'suspect') {
      this.holdAt(0, SUSPECT_MS, 1, limit);
    } else {
      this.closeIdle();
      this.ejected = penalty === 'eject';
      this.holdAt(0, this.ejected ? EJECT_MS : CRASH_PAUSE_MS, 1, limit);
    }
  }

  /** Lifts a penalty, once the pool manager lists the instance again. */
  reinstate(): void {
    if (this.ejected) return;
    clearTimeout(this.timer);
    this.ceiling = Infinity;
  }

  /** Leaves a freed slot open now and then. If it were always refilled at once, no other router would get it. */
  shareIfDue(limit: number): void {
    const now = performance.now();
    if (now - this.sharedAt < SHARE_EVERY_MS || this.ceiling <= this.inFlight) return;
    this.sharedAt = now;
    this.holdAt(this.inFlight, OPEN_MS, 1, limit);
  }

  /** Calls back unless the instance answers some call within the time. A wait that has begun is left to run. */
  expectAnswer(ms: number, onSilence: () => void): void {
    this.answerTimer ??= setTimeout(() => {
      this.answerTimer = undefined;
      onSilence();
    }, ms).unref();
  }

  answered(): void {
    this.host?.answered();
    if (!this.answerTimer) return;
    clearTimeout(this.answerTimer);
    this.answerTimer = undefined;
  }

  close(): void {
    clearTimeout(this.timer);
    clearTimeout(this.answerTimer);
    this.host?.stop();
    this.closeIdle();
  }

  private closeIdle(): void {
    for (const connection of this.idle.splice(0)) connection.destroy();
  }

  /** The ceiling rises in doubling steps, so that a whole queue is not sent only to be refused again. */
  private holdAt(ceiling: number, ms: number, step: number, limit: number): void {
    this.ceiling = ceiling;
    clearTimeout(this.timer);
    this.timer = setTimeout(() => {
      this.ejected = false;
      if (ceiling + step >= limit) this.ceiling = Infinity;
      else this.holdAt(ceiling + step, BUSY_STEP_MS, step * 2, limit);
      this.onRoom();
    }, ms).unref();
  }
}
