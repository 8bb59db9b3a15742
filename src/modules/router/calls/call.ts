import type { IncomingMessage, ServerResponse } from 'node:http';
import { type ErrorCode, PlatformError } from '../../../api/errors.js';
import { HEADER } from '../../../api/headers.js';
import type { LookupResult } from '../../../api/protocol/pool.js';
import type { Instance } from '../instances/instance.js';
import type { VersionService, Waiter } from '../instances/version-service.js';
import type { RequestTarget } from '../routes/request-target.js';
import type { Destination } from '../routes/route.js';
import type { Version } from '../routes/version-cache.js';
import { HUNG_UP } from '../telemetry/function-series.js';
import type { CallTrace } from '../telemetry/tracing.js';
import { Attempt } from './attempt.js';
import { answerProblem, dropRest, problemFor, tooLarge } from './problems.js';
import type { BodyOwner, RequestBody } from './request-body.js';
import { type Caller, type Peer, requestHeaders } from './request-headers.js';
import type { Failure } from './retry-policy.js';
import { urlForPlainImage } from './specialize-guard.js';

/** A request as one of the router's ports hands it over. */
export interface Arrival extends Caller {
  request: IncomingMessage;
  response: ServerResponse;
  /** `continue`: the caller waits for a 100 before it sends the body. */
  kind: 'plain' | 'continue' | 'websocket';
  /** Throws if the request leads nowhere. It is asked again when the function changes under a waiting call. */
  entrance: { route(request: IncomingMessage, target: RequestTarget): Destination };
}

/** Where a call has been sent to wait or to run. */
export interface Assignment {
  destination: Destination;
  version: Version;
  service: VersionService<Call>;
}

export interface CallHost {
  readonly waitMs: number;
  readonly stopping: boolean;
  /** The call still holds its place on the instance. */
  attemptFailed(call: Call, assignment: Assignment, instance: Instance, failure: Failure): void;
  /** The caller has left before the instance began to answer. */
  attemptAbandoned(assignment: Assignment, instance: Instance, requestId: string): void;
  callEnded(call: Call): void;
}

let arrivals = 0;

/** One call, from its arrival to its end. However it ends, it gives back all that it held, once. */
export class Call implements Waiter, BodyOwner, Caller {
  readonly order = arrivals++;
  readonly arrivedAt = performance.now();
  readonly request: IncomingMessage;
  readonly response: ServerResponse;
  readonly target: RequestTarget;
  readonly peer: Peer;
  readonly requestId: string;
  readonly owner: boolean;
  body: RequestBody | undefined = undefined;
  /** The latest, even if it led to no version. */
  destination: Destination | undefined = undefined;
  assignment: Assignment | undefined = undefined;
  ended = false;
  status = HUNG_UP;
  code: ErrorCode | undefined = undefined;
  /** Until the head of the answer. */
  latencyMs: number | undefined = undefined;
  private attempt: Attempt | undefined = undefined;
  private deadline: NodeJS.Timeout | undefined = undefined;

  constructor(
    readonly arrival: Arrival,
    private readonly host: CallHost,
    readonly trace: CallTrace | undefined,
  ) {
    ({ request: this.request, response: this.response, target: this.target } = arrival);
    ({ peer: this.peer, requestId: this.requestId, owner: this.owner } = arrival);
    this.response.on('close', () => this.end());
  }

  get cors(): string[] | undefined {
    return this.destination?.cors;
  }

  get maxBodyBytes(): number {
    return this.assignment?.version.maxBodyBytes ?? 0;
  }

  wait(): void {
    this.trace?.queued();
    this.body?.readAhead();
    clearTimeout(this.deadline);
    const expire = (): void =>
      this.turnAway(new PlatformError('no_capacity', `No instance took the call within ${this.host.waitMs / 1000} s.`));
    this.deadline = setTimeout(expire, Math.max(1, Math.ceil(this.arrivedAt + this.host.waitMs - performance.now())));
  }

  follow(lookup: Promise<LookupResult | undefined>): void {
    this.trace?.lookingUp(lookup);
  }

  start(instance: Instance): void {
    if (!this.assignment) return;
    const { destination, version } = this.assignment;
    const { id, native } = instance.endpoint;
    clearTimeout(this.deadline);
    if (this.arrival.kind === 'continue') {
      this.arrival.kind = 'plain';
      this.response.writeContinue();
    }
    if (this.owner && HEADER.timerName in this.request.headers) this.response.setHeader(HEADER.instance, id);
    this.attempt = new Attempt(this, instance, version.timeoutSeconds * 1000);
    const headers = requestHeaders(this, destination, version, this.trace?.sending(id));
    this.attempt.transport.send(native ? destination.url : urlForPlainImage(destination.url), headers);
  }

  /** The head of the instance's answer is about to go to the caller. */
  answering(status: number, code: ErrorCode | undefined): void {
    this.status = status;
    this.code = code;
    this.latencyMs = performance.now() - this.arrivedAt;
    this.attempt?.instance.answered();
    this.body?.forget();
    if (this.host.stopping) this.response.shouldKeepAlive = false;
  }

  attemptEnded({ instance }: Attempt, failure: Failure | undefined): void {
    const { assignment } = this;
    this.attempt = undefined;
    if (!assignment) return;
    if (failure) {
      this.body?.suspend();
      this.trace?.sent(`${failure.type}: ${failure.detail}`);
      // Before the place is released, so that a call that comes back is ahead of those behind it.
      this.host.attemptFailed(this, assignment, instance, failure);
    } else this.end();
    assignment.service.release(instance);
  }

  turnAway(cause: PlatformError): void {
    this.fail(problemFor(cause, this.owner));
  }

  bodyTooLarge(): void {
    this.fail(tooLarge(this.maxBodyBytes));
  }

  /** For an error that anyone may see. If the answer has begun, the connection is cut instead. */
  fail(error: PlatformError): void {
    if (this.ended) return;
    this.status = error.status;
    this.code = error.code;
    answerProblem(this.response, error, this.requestId, this.cors);
    this.end();
  }

  /** Gives up on the caller. */
  abandon(): void {
    this.response.destroy();
    this.end();
  }

  private end(): void {
    if (this.ended) return;
    this.ended = true;
    const { attempt, assignment, deadline } = this;
    const service = assignment?.service;
    if (deadline) {
      clearTimeout(deadline);
      service?.queue.remove(this);
    }
    attempt?.cancel();
    if (attempt && assignment && this.status === HUNG_UP) {
      this.host.attemptAbandoned(assignment, attempt.instance, this.requestId);
    }
    if (this.body) {
      this.body.close();
      dropRest(this.request);
    }
    this.host.callEnded(this);
    if (attempt) service?.release(attempt.instance);
  }
}
