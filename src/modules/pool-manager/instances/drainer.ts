import { Inject, Injectable } from '@nestjs/common';
import { STREAM_SILENCE_MS } from '../../../api/protocol/pool.js';
import { FUNCTION_DEFAULTS } from '../../../api/resources/defaults.js';
import { CONFIG, type Config } from '../../platform/config/config.js';
import { Log } from '../../platform/logging/log.js';
import { Backend } from '../backends/backend.js';
import { RECONNECT_MS, RouterHub } from '../routers/router-hub.js';
import { PoolMetrics } from '../stats/pool-metrics.js';
import { waitFor } from '../waiting.js';
import { InstanceProbe } from './instance-probe.js';
import type { Drain, DrainReason, Instance } from './instance.js';
import { Versions } from './versions.js';

/** By then a router has acknowledged or expired. */
const ACKNOWLEDGE_MS = STREAM_SILENCE_MS + RECONNECT_MS;
/** Lets the router's 504 come first, and the runtime's last output arrive. */
const MARGIN_SECONDS = 1;
/** A runtime heeds the word to wrap up only once it has been asked to stop, so the word is repeated. */
const HURRY_AGAIN_MS = 250;
const LAST_WORD_MS = 1000;
const NOTICE_MS = 2000;

/** The one way in which a claimed instance is ended: routers let go, calls finish, and then it is asked to stop. */
@Injectable()
export class Drainer {
  private readonly draining = new Set<Instance>();

  constructor(
    private readonly backend: Backend,
    private readonly versions: Versions,
    private readonly hub: RouterHub,
    private readonly probe: InstanceProbe,
    private readonly metrics: PoolMetrics,
    private readonly log: Log,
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

  /** For a draining instance whose room is needed: only its unanswered calls and its work in `waitUntil` may finish. */
  hurry(instance: Instance): void {
    const { drain, native, ending } = instance;
    const now = performance.now();
    if (
      !drain ||
      !native ||
      !this.hub.acknowledged(drain.seq) ||
      now - (drain.hurried?.last ?? -Infinity) < HURRY_AGAIN_MS
    )
      return;
    drain.hurried = { first: drain.hurried?.first ?? now, last: now };
    if (!ending) this.end(instance, drain.reason);
    void this.probe.wrapUp(instance);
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

  /** For a stop, with every instance draining: waits for them, and has those that outlast the time wrap up. */
  async finish(ms: number): Promise<void> {
    const areGone = (): boolean => this.versions.instanceCount === 0;
    const notice = setTimeout(() => {
      this.log.info(
        `Waiting for ${this.versions.instanceCount} instance(s) to finish their work. A second Ctrl-C kills them.`,
      );
    }, NOTICE_MS);
    await waitFor(areGone, ms);
    clearTimeout(notice);
    await waitFor(() => {
      for (const { instances } of this.versions.all()) for (const instance of instances) this.hurry(instance);
      return areGone();
    }, LAST_WORD_MS);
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
    const { id, version, native } = instance;
    const isSound = reason !== 'stuck' && reason !== 'failed';
    // Our runtimes first wait for work that the calls have left running.
    const workSeconds = native ? (version.settings ?? FUNCTION_DEFAULTS).timeoutSeconds : 0;
    const grace = isSound ? workSeconds + this.config.stopGrace : MARGIN_SECONDS;
    // A timer may fire a little early by this clock.
    const killedAt = performance.now() + grace * 1000 - 10;
    void this.backend.end(id, grace).then(() => {
      if (isSound && performance.now() >= killedAt) {
        this.versions.note(version, `The instance did not stop within ${grace} s, and was killed.`, id);
      }
      if (this.versions.remove(instance)) this.versions.emit('changed', version);
    });
  }
}
