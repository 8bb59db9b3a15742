import { Injectable } from '@nestjs/common';
import { PlatformError } from '../../../api/errors.js';
import { Backend } from '../backends/backend.js';
import { Catalog } from '../catalog/catalog.js';
import { sharedCeiling } from '../policies/namespace-limits.js';
import type { Admission, WaitingClaim } from '../pools/claim.js';
import { Versions } from './versions.js';

/** Describes a namespace whose claims ask for more than its limit leaves. */
export interface Contention {
  /** Each claim that is listed by its key may bring its version up to this many instances. */
  grants: ReadonlyMap<string, number>;
  /** No room has come or been on its way since this time. */
  stalledSince: number;
}

/** Tells how many instances a namespace may still start. Every instance counts, from its claim until it is gone. */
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
    return this.limitOf(namespace) - this.versions.instancesIn(namespace).size;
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

  admitted({ key, namespace, count, held }: WaitingClaim): number {
    const grants = this.contended.get(namespace)?.grants;
    const granted = grants ? (grants.get(key) ?? 0) - held : count;
    return Math.max(0, Math.min(count, granted, this.roomOf(namespace)));
  }

  /** Returns the time since which the quota has kept a claim waiting with no room in sight, if it does so now. */
  stalledByQuota(namespace: string, key: string): number | undefined {
    const contention = this.contended.get(namespace);
    if (!contention || contention.grants.has(key) || this.roomOf(namespace) > 0) return undefined;
    return this.limitOf(namespace) === this.catalog.instanceQuota(namespace) ? contention.stalledSince : undefined;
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
}
