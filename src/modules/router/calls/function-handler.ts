import { Inject, Injectable } from '@nestjs/common';
import { PlatformError } from '../../../api/errors.js';
import { CONFIG, type Config } from '../../platform/config/config.js';
import { Health } from '../../platform/health/health.js';
import { Log } from '../../platform/logging/log.js';
import { FunctionServiceMap } from '../instances/function-service-map.js';
import type { Instance } from '../instances/instance.js';
import { FunctionCatalog } from '../routes/function-catalog.js';
import type { Destination } from '../routes/route.js';
import type { Version } from '../routes/version-cache.js';
import { HUNG_UP } from '../telemetry/function-series.js';
import { RouterMetrics } from '../telemetry/router-metrics.js';
import { Tracing } from '../telemetry/tracing.js';
import { type Arrival, type Assignment, Call, type CallHost } from './call.js';
import { queueFull } from './problems.js';
import { ReplayBudget, RequestBody } from './request-body.js';
import { type Failure, judge } from './retry-policy.js';

/** Takes each call to an instance of the right version, and decides what follows when that goes wrong. */
@Injectable()
export class FunctionHandler implements CallHost {
  readonly waitMs: number;
  private readonly budget: ReplayBudget;

  constructor(
    @Inject(CONFIG) config: Config,
    private readonly catalog: FunctionCatalog,
    private readonly services: FunctionServiceMap<Call>,
    private readonly metrics: RouterMetrics,
    private readonly tracing: Tracing,
    private readonly health: Health,
    private readonly log: Log,
  ) {
    this.waitMs = config.instanceWait * 1000;
    this.budget = new ReplayBudget(config.retryBufferBytes);
    catalog.onChange((name) => this.moveWaitingCalls(name));
  }

  get stopping(): boolean {
    return this.health.stopping;
  }

  handle(arrival: Arrival): void {
    const { request, requestId } = arrival;
    if (request.socket.destroyed) return;
    const call = new Call(arrival, this, this.tracing.begin(request, requestId));
    const { 'content-length': length = '0', 'transfer-encoding': encoding } = request.headers;
    if ((length === '0' && encoding === undefined) || arrival.kind === 'websocket') {
      this.route(call);
      return;
    }
    call.body = new RequestBody(request, encoding === undefined ? Number(length) : undefined, this.budget, call);
    // By then Node has parsed a body that came with the head, which can go on as one buffer.
    process.nextTick(this.route, call);
  }

  attemptFailed(call: Call, assignment: Assignment, instance: Instance, failure: Failure): void {
    const { destination, version, service } = assignment;
    const { error, penalty, incident } = judge(failure, call.body?.replayable ?? true);
    if (penalty) instance.penalize(penalty, version.requestsPerInstance);
    if (incident) {
      const { detail } = failure;
      const { id } = instance.endpoint;
      this.services.reportIncident({ ...service.ref, type: incident, instance: id, requestId: call.requestId, detail });
    }
    if (error) {
      call.turnAway(new PlatformError(error, explain(failure)));
    } else if (performance.now() - call.arrivedAt > this.waitMs) {
      call.turnAway(new PlatformError('no_capacity', 'Instances refused the call until its wait was over.'));
    } else {
      const series = this.metrics.of(version.name);
      if (series) series.retries++;
      if (this.catalog.stillServes(destination.function, version)) service.admit(call, version, true);
      else this.route(call);
    }
  }

  /** Where all callers give up sooner than `timeoutSeconds`, no timeout would ever bring a stuck instance to light. */
  attemptAbandoned({ version, service }: Assignment, instance: Instance, requestId: string): void {
    instance.expectAnswer(version.timeoutSeconds * 1000, () => {
      const { id } = instance.endpoint;
      const detail = 'It has answered no call since a caller gave up.';
      this.services.reportIncident({ ...service.ref, type: 'unreachable', instance: id, requestId, detail });
    });
  }

  callEnded({ destination, assignment, status, code, latencyMs, arrivedAt, trace }: Call): void {
    const ms = latencyMs ?? performance.now() - arrivedAt;
    trace?.end(status, code);
    if (destination) this.metrics.of(destination.function.name)?.countCall(status, code, ms);
    else if (code) this.metrics.countUnrouted(code);
    // A call that nobody waited for says nothing about a canary, least of all that it is good.
    if (status === HUNG_UP) return;
    assignment?.service.count(ms, code === 'too_many_requests' ? 'refused' : status >= 500 ? 'failed' : 'answered');
  }

  private readonly route = (call: Call): void => {
    if (call.ended) return;
    try {
      const destination = call.arrival.entrance.route(call.request, call.target);
      call.destination = destination;
      const version = this.catalog.resolve(destination.function);
      if (version instanceof Promise) void this.admitLater(call, destination, version);
      else this.admit(call, destination, version);
    } catch (error) {
      call.fail(this.expected(error, call));
    }
  };

  private async admitLater(call: Call, destination: Destination, pending: Promise<Version>): Promise<void> {
    try {
      const version = await pending;
      if (!call.ended) this.admit(call, destination, version);
    } catch (error) {
      call.turnAway(this.expected(error, call));
    }
  }

  private admit(call: Call, destination: Destination, version: Version): void {
    const again = call.assignment !== undefined;
    const service = this.services.get(version);
    call.assignment = { destination, version, service };
    call.trace?.routed(destination.pattern, version);
    // Its gauges are there from the first call's start.
    this.metrics.of(version.name);
    if ((call.body?.length ?? 0) > version.maxBodyBytes) {
      this.services.changed(service, false);
      call.bodyTooLarge();
    } else if (!service.admit(call, version, again)) call.fail(queueFull());
  }

  /** Calls that wait for a version that is no longer the right one are routed anew, and keep their order. */
  private moveWaitingCalls(name: string): void {
    for (const service of this.services.versionsOf(name)) {
      const stale = ({ destination }: Call): boolean =>
        destination !== undefined && !this.catalog.stillServes(destination.function, service.ref);
      for (const call of service.queue.extract(stale)) this.route(call);
    }
  }

  private expected(error: unknown, { requestId }: Call): PlatformError {
    if (error instanceof PlatformError) return error;
    this.log.error({ err: error, requestId }, 'A call failed in the router');
    return new PlatformError('internal_error', "The router's log has the cause under this request id.");
  }
}

function explain({ type, detail }: Failure): string {
  if (type === 'timeout') return detail;
  if (type === 'crashed') return `The instance stopped before it had answered (${detail}). The call may have run.`;
  return `The instance did not start the call (${detail}), and the body is past what --retry-buffer-bytes keeps.`;
}
