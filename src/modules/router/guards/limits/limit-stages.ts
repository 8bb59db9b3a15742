import { Injectable, type OnModuleInit } from '@nestjs/common';
import type { RateLimit } from '../../../../api/resources/http-trigger.js';
import { Poller } from '../../../platform/scheduling/poller.js';
import type { InboundRequest } from '../../calls/inbound-request.js';
import type { Stage } from '../../calls/stage.js';
import { FunctionServiceMap } from '../../instances/function-service-map.js';
import type { Route, StageBuilder } from '../../routes/route.js';
import { clearanceOf } from '../clearance.js';
import { SWEEP_MS } from '../fair-cache.js';
import { callerNetwork } from '../ip-address.js';
import { Refusals } from '../refusals.js';
import { Limiter } from './limiter.js';

const KEY_OF: Record<RateLimit['by'], (inbound: InboundRequest) => string> = {
  ip: callerNetwork,
  subject: ({ clearance }) => clearance?.identity?.limitKey ?? '',
  route: () => '',
};

/** Connects the limiter to the other routers, and makes the stage of a route's rate limit. */
@Injectable()
export class RateLimits implements OnModuleInit {
  readonly limiter: Limiter;

  constructor(
    { stream }: FunctionServiceMap,
    private readonly poller: Poller,
  ) {
    this.limiter = new Limiter((message) => stream.relay(message));
    stream.on('relayed', (message) => this.limiter.exchange.receive(message));
    stream.on('close', () => this.limiter.exchange.disconnected());
  }

  onModuleInit(): void {
    this.poller.every('rate limits', SWEEP_MS, () => this.limiter.windows.sweep());
  }

  stageFor(route: Route, settings: RateLimit): Stage {
    const limit = this.limiter.hold(route, settings);
    const keyOf = KEY_OF[settings.by];
    const refusals = new Refusals(route);
    const detail = `This route's rate limit is ${settings.requests} in ${settings.perSeconds} s.`;
    const refuseIfOver = (waitMs: number): void => {
      if (waitMs > 0) throw refusals.rateLimited(detail, waitMs);
    };
    return ({ inbound }) => {
      const clearance = clearanceOf(inbound);
      if (clearance.limit === limit) return undefined;
      clearance.limit = limit;
      const waitMs = this.limiter.take(limit, keyOf(inbound));
      if (typeof waitMs !== 'number') return waitMs.then(refuseIfOver);
      refuseIfOver(waitMs);
      return undefined;
    };
  }
}

/** A limit by address comes before `auth`, so it also counts the calls that `auth` refuses. */
@Injectable()
export class AddressLimitStage implements StageBuilder {
  constructor(private readonly limits: RateLimits) {}

  build(route: Route): Stage | undefined {
    const { rateLimit } = route.trigger;
    return rateLimit?.by === 'ip' ? this.limits.stageFor(route, rateLimit) : undefined;
  }

  release(route: Route): void {
    this.limits.limiter.release(route);
  }
}

/** A subject's or a route's limit comes after `auth`, so that strangers cannot use it up. */
@Injectable()
export class CallerLimitStage implements StageBuilder {
  constructor(private readonly limits: RateLimits) {}

  build(route: Route): Stage | undefined {
    const { rateLimit } = route.trigger;
    return rateLimit && rateLimit.by !== 'ip' ? this.limits.stageFor(route, rateLimit) : undefined;
  }

  release(route: Route): void {
    this.limits.limiter.release(route);
  }
}
