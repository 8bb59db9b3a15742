import { Inject, Injectable } from '@nestjs/common';
import { CONFIG, type Config } from '../../platform/config/config.js';
import { Drainer } from '../instances/drainer.js';
import type { Instance } from '../instances/function-version.js';
import type { Need, RankedNeed } from '../policies/allocation.js';
import { type Candidate, chooseEvictions, chooseToWrapUp, type Draining } from '../policies/eviction.js';
import { RouterHub } from '../routers/router-hub.js';

/** An instance that is still there this long after it was told to wrap up has a call to finish. */
const WRAP_UP_MS = 3000;

type Of<T> = T & { instance: Instance };

/** Describes instances to the eviction policies, and ends those that they choose. */
@Injectable()
export class Evictions {
  constructor(
    private readonly drainer: Drainer,
    private readonly hub: RouterHub,
    @Inject(CONFIG) private readonly config: Config,
  ) {}

  /** Ends some of the given instances, so that the needs get room. */
  makeRoom(needs: readonly RankedNeed[], among: readonly Instance[], now: number): void {
    const draining = this.leaving(among, now);
    const quiet = draining.filter((one) => one.quiet).length;
    this.evict(chooseEvictions(needs, this.candidates(among, now), { quiet, busy: draining.length - quiet }, now));
  }

  /** Hurries those of the given instances that the needs have waited for too long. */
  wrapUp(needs: readonly Need[], among: readonly Instance[], now: number): void {
    const chosen = chooseToWrapUp(needs, this.leaving(among, now), this.config.instanceWait * 1000, now);
    for (const { instance } of chosen) this.drainer.wrapUp(instance);
  }

  evict(victims: readonly { instance: Instance }[]): void {
    for (const { instance } of victims) {
      this.drainer.drain(instance, 'evicted');
      instance.version.lowerTarget();
    }
    this.drainer.advance();
  }

  /** Returns the draining instances whose room can be counted on. */
  leaving(among: readonly Instance[], now: number): Of<Draining>[] {
    return among.flatMap((instance) => {
      if (instance.state !== 'draining') return [];
      const { reason, since = now, wrapUpAt } = this.drainer.drainOf(instance) ?? {};
      const quiet = this.hub.loadOf(instance.version.ref).inFlight(instance.id) === 0;
      const stays = (!quiet && reason === 'spare') || now - (wrapUpAt?.first ?? now) > WRAP_UP_MS;
      return stays ? [] : [{ instance, quiet, since }];
    });
  }

  candidates(among: readonly Instance[], now: number): Of<Candidate>[] {
    return [...new Set(among.map(({ version }) => version))].flatMap((owner) => {
      const { namespace } = owner.ref;
      const load = this.hub.loadOf(owner.ref);
      const serving = owner.inState('serving');
      const busy = owner.lookups.size > 0 || load.queued > 0 || serving.some(({ id }) => load.inFlight(id) > 0);
      const idleMs = busy ? undefined : Math.max(0, Math.min(now, this.hub.knownUntil) - owner.busyAt);
      return serving.map((instance, index) => {
        const kept = !owner.retired && index < (owner.settings?.minInstances ?? 0);
        const outdated = owner.isOutdated(instance);
        return { instance, owner, namespace, idleMs, kept, ageMs: now - instance.since, outdated };
      });
    });
  }
}
