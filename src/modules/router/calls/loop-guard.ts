import { Injectable } from '@nestjs/common';
import { PlatformError } from '../../../api/errors.js';
import { MAX_CALL_DEPTH } from '../../../api/protocol/calls.js';
import type { Caller } from '../../../api/protocol/pool.js';
import { idKey, type IdKey, type ResourceId } from '../../../api/resources/identity.js';
import { Cycle, type CycleCall } from './cycle.js';
import { deadlocked } from './deadlock.js';
import type { ProxiedCall } from './proxied-call.js';

const ROUND_MS = 100;

export const tooDeep = (callee: string): PlatformError =>
  new PlatformError(
    'loop_detected',
    `The call to "${callee}" is more than ${MAX_CALL_DEPTH} calls deep, so the functions seem to call each other in a loop.`,
  );

/** Watches the calls to functions whose `calls` lead back to the caller. No other call can be part of a loop. */
@Injectable()
export class LoopGuard {
  private readonly cycles = new Map<IdKey, Cycle>();
  private timer: NodeJS.Timeout | undefined;

  /** Throws to refuse a call, and returns a promise if it has to wait. */
  admit(call: ProxiedCall, caller: Caller, callee: ResourceId, depth: number | undefined): Promise<void> | undefined {
    let cycle = this.cycles.get(idKey(callee));
    if (!cycle) this.cycles.set(idKey(callee), (cycle = new Cycle(callee.name)));
    this.timer ??= setInterval(this.round, ROUND_MS).unref();
    return cycle.admit({ call, caller, depth });
  }

  private readonly round = (): void => {
    const outgoing = new Map<IdKey, CycleCall[]>();
    for (const [key, cycle] of this.cycles) {
      cycle.nextRound();
      if (cycle.open.size === 0) this.cycles.delete(key);
      for (const one of cycle.open.values()) {
        const from = idKey(one.caller);
        if (!outgoing.get(from)?.push(one)) outgoing.set(from, [one]);
      }
    }
    for (const [key, cycle] of this.cycles) {
      for (const call of deadlocked(cycle, outgoing.get(key) ?? [], performance.now())) {
        const detail =
          `Every instance of "${cycle.callee}" is full of calls that seem to wait for this one. End the loop, or raise ` +
          "the function's requestsPerInstance or maxInstances.";
        call.fail(new PlatformError('loop_detected', detail));
      }
    }
    if (this.cycles.size > 0) return;
    clearInterval(this.timer);
    this.timer = undefined;
  };
}
