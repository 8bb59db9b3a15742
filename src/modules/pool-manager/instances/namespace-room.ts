import { Injectable } from '@nestjs/common';
import { PlatformError } from '../../../api/errors.js';
import { Backend } from '../backends/backend.js';
import { Catalog } from '../catalog/catalog.js';
import { sharedCeiling } from '../policies/namespace-limits.js';
import type { Admission, WaitingClaim } from '../pools/claim.js';
import type { FunctionVersion, Instance } from './function-version.js';
import { TRIAL } from './instance-state.js';
import { Versions } from './versions.js';

/** Describes a namespace whose claims ask for more than its limit leaves. */
export interface Contention {
  /** Each claim that is listed by its key may bring its version up to this many instances. */
  grants: ReadonlyMap<string, number>;
  /** No room has come or been on its way since this time. */
  stalledSince: number;
}

/**
 * Tells how many instances a namespace may still start. Every instance counts, from its claim until it is gone, except
 * one that comes or goes in a planned change. That extra place lets a replacement load while the old instance serves.
 */
@Injectable()
export class NamespaceRoom implements Admission {
  /** `Quotas` replaces this at each balance. */
  contended: ReadonlyMap<string, Contention> = new Map();

  constructor(
    private readonly catalog: Catalog,
    private readonly versions: Versions,
    private readonly backend: Backend,
  ) {}

  /** The room is negative while the namespace is over its limit. */
  roomOf(namespace: string): number {
    const own = this.versions.instancesIn(namespace);
    const room = this.limitOf(namespace) - own.size;
    if (room > 0) return room;
    for (const instance of own) if (this.isChanging(instance)) return this.roomForChange(namespace);
    return room;
  }

  roomForChange(namespace: string): number {
    return this.peakOf(namespace) - this.versions.instancesIn(namespace).size;
  }

  /** Returns by how many the namespace will still be over its limit when its draining instances have gone. */
  excessOf(namespace: string): number {
    const staying = [...this.versions.instancesIn(namespace)].filter(({ state }) => state !== 'draining');
    const isChanging = staying.some((instance) => this.isChanging(instance));
    return staying.length - (isChanging ? this.peakOf(namespace) : this.limitOf(namespace));
  }

  hasExtraPlace(namespace: string): boolean {
    return this.peakOf(namespace) > this.limitOf(namespace);
  }

  /** Tells whether the version is being verified, and has yet to go live. */
  isOnProbation({ settings, ref }: FunctionVersion): boolean {
    return settings?.status === 'pending' && !this.catalog.inUse(ref);
  }

  limitOf(namespace: string): number {
    const ceiling = this.catalog.othersHaveFunctions(namespace) ? sharedCeiling(this.backend.capacity) : Infinity;
    return Math.min(this.catalog.instanceQuota(namespace), ceiling);
  }

  heldBy(namespace: string): number {
    let held = 0;
    for (const { state } of this.versions.instancesIn(namespace)) if (state !== 'draining') held++;
    return held;
  }

  admitted({ key, namespace, count, held, forChange }: WaitingClaim): number {
    const grants = this.contended.get(namespace)?.grants;
    const granted = grants ? (grants.get(key) ?? 0) - held : count;
    if (granted <= 0) return 0;
    return Math.max(0, Math.min(count, granted, forChange ? this.roomForChange(namespace) : this.roomOf(namespace)));
  }

  /** Returns the time since which the quota has kept a claim waiting with no room in sight, if it does so now. */
  stalledByQuota(namespace: string, key: string): number | undefined {
    const contention = this.contended.get(namespace);
    const limit = this.limitOf(namespace);
    if (!contention || contention.grants.has(key) || this.versions.instancesIn(namespace).size < limit)
      return undefined;
    return limit === this.catalog.instanceQuota(namespace) ? contention.stalledSince : undefined;
  }

  /** Returns an error if it is the quota that a claim has waited for in vain. */
  waitFailed(namespace: string, key: string): PlatformError | undefined {
    return this.stalledByQuota(namespace, key) === undefined ? undefined : this.quotaError(namespace);
  }

  /** Returns an error if the quota allows no instance at all, so that waiting cannot help. */
  refusal(namespace: string): PlatformError | undefined {
    return this.catalog.instanceQuota(namespace) === 0 ? this.quotaError(namespace) : undefined;
  }

  quotaError(namespace: string): PlatformError {
    const quota = this.catalog.instanceQuota(namespace);
    const detail = `The namespace "${namespace}" has as many instances as its quota allows (quota.instances is ${quota}).`;
    return new PlatformError('quota_exceeded', detail);
  }

  /** Returns the limit with the extra place. That is never the last place of those that are kept for other namespaces. */
  private peakOf(namespace: string): number {
    const limit = this.limitOf(namespace);
    const isLast = this.catalog.othersHaveFunctions(namespace) && limit + 1 >= this.backend.capacity;
    return limit === 0 || isLast ? limit : limit + 1;
  }

  private isChanging(instance: Instance): boolean {
    const { version, state, secretsHash } = instance;
    if (secretsHash === TRIAL || version.retired || this.isOnProbation(version)) return true;
    return state === 'draining' ? version.isOutdated(instance) : state === 'loading' && version.isRolling;
  }
}
