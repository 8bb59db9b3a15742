import { Injectable } from '@nestjs/common';
import type { RuntimeState } from '../../../api/protocol/runtime.js';
import { Backend } from '../backends/backend.js';
import { instancesForUsage, type Usage } from '../policies/function-scaling.js';
import type { Load } from '../routers/router-hub.js';
import type { FunctionVersion } from './function-version.js';
import { InstanceProbe } from './instance-probe.js';
import type { Instance } from './instance.js';

const SAMPLE_MS = 1000;
/** A sample says nothing about a load that came after a pause of this length. */
const STALE_MS = 2500;

interface Sample extends Usage {
  /** When it was taken, or when the calls began. */
  at: number;
  asking: boolean;
  counter?: { at: number; busyMs: number } | undefined;
}

/** Asks instances how busy they are, which routers cannot tell from the number of calls. One call at a time needs no asking. */
@Injectable()
export class Saturation {
  private readonly samples = new WeakMap<Instance, Sample>();

  constructor(
    private readonly probe: InstanceProbe,
    private readonly backend: Backend,
  ) {}

  /** How many instances a version's work should have, and how many of its calls go on in `waitUntil`. */
  of(version: FunctionVersion, load: Load, now: number): { forUsage: number; background: number } {
    const usage = this.usageOf(version, load, now);
    return {
      forUsage: instancesForUsage(usage, Math.min(load.peak, this.backend.parallelism ?? Infinity)),
      background: usage.reduce((total, one) => total + one.background, 0),
    };
  }

  /** Of each serving instance. It takes the samples that are due, for a later call. */
  private usageOf(version: FunctionVersion, load: Load, now: number): Usage[] {
    const crowded = load.peak > 1 || load.queued > 0;
    return version.inState('serving').map((instance) => {
      let sample = this.samples.get(instance);
      if (!sample || (!sample.asking && now - sample.at > STALE_MS)) {
        this.samples.set(instance, (sample = { at: now, asking: false, busy: 0, background: 0 }));
      }
      if (crowded && instance.native && !sample.asking && now - sample.at >= SAMPLE_MS)
        void this.take(instance, sample);
      return sample;
    });
  }

  private async take(instance: Instance, sample: Sample): Promise<void> {
    sample.asking = true;
    const result = await this.probe.ask(instance);
    const { busyMs, background = 0 }: Partial<RuntimeState> = typeof result === 'string' ? {} : result;
    const at = performance.now();
    const { counter: before } = sample;
    const counter = busyMs === undefined ? undefined : { at, busyMs };
    const measured = before && counter ? Math.min(1, (counter.busyMs - before.busyMs) / (at - before.at)) : 0;
    Object.assign(sample, {
      at,
      asking: false,
      background,
      busy: result === 'silent' ? 1 : measured,
      counter: counter ?? before,
    });
  }
}
