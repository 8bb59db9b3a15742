import { Inject, Injectable } from '@nestjs/common';
import { STREAM_SILENCE_MS } from '../../../api/protocol/pool.js';
import { FUNCTION_DEFAULTS } from '../../../api/resources/defaults.js';
import { CONFIG, type Config } from '../../platform/config/config.js';
import { Backend } from '../backends/backend.js';
import { RECONNECT_MS, RouterHub } from '../routers/router-hub.js';
import { PoolMetrics } from '../stats/pool-metrics.js';
import type { Drain, DrainReason, Instance } from './instance.js';
import { Versions } from './versions.js';

/** By then a router has acknowledged or expired. */
const ACKNOWLEDGE_MS = STREAM_SILENCE_MS + RECONNECT_MS;
/** Lets the router's 504 come first, and the runtime's last output arrive. */
const MARGIN_SECONDS = 1;

/** The one way in which a claimed instance is ended: routers let go, calls finish, and then it is asked to stop. */
@Injectable()
export class Drainer {
  private readonly draining = new Set<Instance>();

  constructor(
    private readonly backend: Backend,
    private readonly versions: Versions,
    private readonly hub: RouterHub,
    private readonly metrics: PoolMetrics,
    @Inject(CONFIG) private readonly config: Config,
  ) {}

  drain(instance: Instance, reason: DrainReason): void {
    const { version, state, drain } = instance;
    if (instance.ending || !version.instances.has(instance) || (drain && drain.reason !== 'spare')) return;
    instance.state = 'draining';
    const seq = state === 'serving' ? this.versions.publish(version) : (drain?.seq ?? 0);
    instance.drain = { reason, seq, since: performance.now() };
    // No router has heard of one that never served.
    if (state === 'loading') this.end(instance, reason);
    else this.draining.add(instance);
  }

  /** Puts a spare instance back to work. */
  recall(instance: Instance): void {
    this.draining.delete(instance);
    instance.state = 'serving';
    instance.drain = undefined;
    this.versions.publish(instance.version);
  }

  /** Ends the instances whose calls have finished, or have had their time. */
  advance(): void {
    for (const instance of this.draining) {
      const { drain, version } = instance;
      if (!drain || !version.instances.has(instance)) this.draining.delete(instance);
      else if (this.isDone(instance, drain)) this.end(instance, drain.reason);
    }
  }

  private isDone({ id, version }: Instance, drain: Drain): boolean {
    const now = performance.now();
    if (this.hub.acknowledged(drain.seq)) {
      drain.acknowledgedAt ??= now;
      if (this.hub.loadOf(version.uid).inFlight(id) === 0) return true;
    }
    // Falling load is no reason to cut a stream or a WebSocket.
    if (drain.reason === 'spare') return false;
    const { timeoutSeconds } = version.settings ?? FUNCTION_DEFAULTS;
    return now >= (drain.acknowledgedAt ?? drain.since + ACKNOWLEDGE_MS) + (timeoutSeconds + MARGIN_SECONDS) * 1000;
  }

  private end(instance: Instance, reason: DrainReason): void {
    this.draining.delete(instance);
    instance.ending = true;
    this.metrics.instanceEnded(reason);
    const grace = reason === 'stuck' || reason === 'failed' ? MARGIN_SECONDS : this.config.stopGrace;
    void this.backend.end(instance.id, grace).then(() => {
      if (this.versions.remove(instance)) this.versions.emit('changed', instance.version);
    });
  }
}
