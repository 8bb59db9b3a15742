import { Injectable } from '@nestjs/common';
import type { CallIncident } from '../../../api/protocol/pool.js';
import { PoolMetrics } from '../stats/pool-metrics.js';
import { Drainer } from './drainer.js';
import { InstanceProbe, type ProbeResult } from './instance-probe.js';
import type { Instance } from './instance.js';
import { Versions } from './versions.js';

/** An instance that ends by itself sooner than this after loading may be doing so every time. */
const EARLY_EXIT_MS = 10_000;
/** Calls that wait get another instance once a suspect has been silent for this long. */
const PROMPT_MS = 100;

const VERDICTS = {
  stuck: 'The instance is stuck, as in an endless loop, and is replaced.',
  unreachable: 'The instance cannot be reached, and is replaced.',
};

/** A plain image cannot say whether it is stuck, so a timeout is taken to mean that it is. */
function judge(result: ProbeResult, uid: string, timedOut: boolean): keyof typeof VERDICTS | 'healthy' {
  if (result === 'silent') return 'stuck';
  if (result === 'listening') return timedOut ? 'stuck' : 'healthy';
  return result !== 'unreachable' && result.uid === uid ? 'healthy' : 'unreachable';
}

/** Acts on what goes wrong with instances that serve: deaths, timeouts and broken connections. */
@Injectable()
export class Incidents {
  constructor(
    private readonly versions: Versions,
    private readonly drainer: Drainer,
    private readonly probe: InstanceProbe,
    private readonly metrics: PoolMetrics,
  ) {}

  /** The backend says that an instance is gone. */
  gone(instance: Instance, reason: string): void {
    const { version, state, ending, id } = instance;
    this.versions.remove(instance);
    // One that was loading is its launcher's to explain.
    if (state === 'loading') return;
    if (!ending || instance.drain?.reason === 'unreachable') this.versions.note(version, reason, id);
    if (state === 'serving') {
      this.metrics.instanceEnded('died');
      this.lost(instance, reason);
    }
    this.versions.emit('changed', version);
  }

  /** A router has given up on an instance. */
  avoided(instance: Instance): void {
    if (instance.state !== 'serving') return;
    this.versions.note(instance.version, VERDICTS.unreachable, instance.id);
    this.drainer.drain(instance, 'unreachable');
    this.lost(instance, VERDICTS.unreachable);
  }

  /** Only the end of its instance is sure to end code that has timed out. True once the instance is gone. */
  overran(id: string): boolean {
    const instance = this.versions.instance(id);
    if (!instance) return true;
    // The examination may find it stuck, and end it sooner.
    if (instance.suspect) return false;
    if (instance.state === 'serving') {
      this.versions.note(
        instance.version,
        "A timer's run was cut off but may still go on, so its instance is replaced.",
        id,
      );
    }
    this.drainer.drain(instance, 'timed-out');
    return false;
  }

  reported(incident: CallIncident): void {
    const { type, detail, requestId } = incident;
    const version = this.versions.find(incident);
    if (!version) return;
    if (type !== 'unreachable') {
      version.failures.served();
      const what = type === 'timeout' ? 'A call timed out' : 'A call was cut off';
      this.versions.note(version, `${what}: ${detail}`, incident.instance, requestId);
    }
    const instance = this.versions.instance(incident.instance);
    if (instance?.state === 'serving' && !instance.suspect) void this.examine(instance, type === 'timeout');
  }

  /** New calls go elsewhere, or wait, until the instance has answered: a healthy one does within milliseconds. */
  private async examine(instance: Instance, timedOut: boolean): Promise<void> {
    const { version } = instance;
    instance.suspect = 'asked';
    this.versions.publish(version);
    const patience = setTimeout(() => {
      instance.suspect = 'silent';
      this.versions.emit('changed', version);
    }, PROMPT_MS);
    const verdict = judge(await this.probe.ask(instance), version.uid, timedOut);
    clearTimeout(patience);
    instance.suspect = false;
    if (!version.instances.has(instance) || instance.ending) return;
    if (verdict === 'unreachable') this.avoided(instance);
    else if (verdict === 'healthy') this.versions.publish(version);
    else {
      this.versions.note(version, VERDICTS.stuck, instance.id);
      this.drainer.drain(instance, 'stuck');
    }
    this.versions.emit('changed', version);
  }

  private lost({ version, since }: Instance, cause: string): void {
    const now = performance.now();
    if (now - since < EARLY_EXIT_MS) version.failures.exitedEarly(cause, since, now);
    else version.failures.served();
    version.lowerTarget();
  }
}
