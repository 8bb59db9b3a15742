import type { PlatformError } from '../../../api/errors.js';
import type { LookupResult, VersionRef } from '../../../api/protocol/pool.js';
import type { FunctionSettings } from '../catalog/catalog.js';
import type { Peaks } from '../policies/peak.js';
import { Failures } from './failures.js';
import type { Instance } from './instance.js';

export interface WaitingLookup {
  since: number;
  resolve(result: LookupResult): void;
  reject(error: PlatformError): void;
}

/** A version that has instances, wants some, or has lately failed to get one. */
export class FunctionVersion implements VersionRef {
  /** Undefined for an adopted version, until the controller has been asked. */
  settings: FunctionSettings | undefined;
  readonly instances = new Set<Instance>();
  readonly lookups = new Set<WaitingLookup>();
  failures = new Failures();
  /** The template and secrets that `failures` is about. */
  recipe: string | undefined;

  target = 0;
  peaks: Peaks = [];
  /** When it last had a call, in flight or ended. */
  busyAt = performance.now();
  /** When a call last came or ended. One long stream keeps a version busy, but not called. */
  calledAt = performance.now();

  /** Since when the catalog may not have heard that the version is in use. Undefined once it has. */
  unconfirmedSince: number | undefined = performance.now();
  /** Neither live, pinned nor an active canary. */
  retired = false;
  deleted = false;

  constructor(
    readonly name: string,
    readonly uid: string,
  ) {}

  inState(...states: Instance['state'][]): Instance[] {
    return [...this.instances].filter(({ state }) => states.includes(state));
  }

  touch(): void {
    this.busyAt = this.calledAt = performance.now();
  }

  /** After the loss of an instance that should come back only if something needs it. */
  lowerTarget(): void {
    this.target = Math.min(this.target, this.inState('loading', 'serving').length);
  }

  answerLookups(result: LookupResult): void {
    for (const lookup of this.lookups) lookup.resolve(result);
    this.lookups.clear();
  }

  /** Fails those that began up to a time, or all. */
  failLookups(error: PlatformError, upTo = Infinity): void {
    for (const lookup of this.lookups) {
      if (lookup.since > upTo) return;
      this.lookups.delete(lookup);
      lookup.reject(error);
    }
    // Nothing is tried again unasked.
    if (this.inState('loading', 'serving').length === 0) this.target = 0;
  }
}
