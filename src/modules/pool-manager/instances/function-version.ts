import { PlatformError } from '../../../api/errors.js';
import type { LookupResult, VersionLoad, VersionRef } from '../../../api/protocol/pool.js';
import type { BackendInstance } from '../backends/backend.js';
import { type FunctionSettings, NO_SECRETS } from '../catalog/catalog.js';
import { type Demand, targetInstances } from '../policies/function-scaling.js';
import { Failures } from './failures.js';
import { InstanceState, type Phase } from './instance-state.js';

/** A retired version stays this long after its last call, and no version stays less. */
const MIN_IDLE_MS = 500;
/** A deleted version is known for this long, so that a router's last report on it counts for no new function. */
const DELETED_MS = 3000;

/** Other classes see a version and its instances through these types, so only their own methods can change them. */
export type FunctionVersion = Readonly<VersionState>;
export type Instance = Readonly<InstanceState & Omit<BackendInstance, 'assignment'> & { version: FunctionVersion }>;

interface WaitingLookup {
  since: number;
  resolve(result: LookupResult): void;
  reject(error: PlatformError): void;
}

/** Holds the state of a version that has instances, wants some, or has lately failed to get one. */
export class VersionState {
  readonly #instances = new Set<Instance>();
  readonly #lookups = new Set<WaitingLookup>();
  readonly instances: ReadonlySet<Instance> = this.#instances;
  readonly lookups: ReadonlySet<{ readonly since: number }> = this.#lookups;
  /** An adopted version has no settings until the controller has been asked. */
  settings: FunctionSettings | undefined;
  failures = new Failures();
  target = 0;
  /** A retired version is neither live, pinned nor an active canary. */
  retired = false;
  deleted = false;
  #deletedAt = -Infinity;
  /** One long stream keeps a version busy, but it is called only when a call comes or ends. */
  busyAt = performance.now();
  #calledAt = performance.now();
  /** From this time on, the catalog may not have heard that the version is in use. It is unset once it has. */
  #unconfirmedSince: number | undefined = performance.now();
  /** The failures count only for the template and the secrets that they happened with. */
  #configuration: string | undefined;
  #outdated = new Set<Instance>();

  constructor(readonly ref: VersionRef) {}

  inState(...states: Phase[]): Instance[] {
    return [...this.#instances].filter(({ state }) => states.includes(state));
  }

  /** An outdated instance was made before its environment or its secrets last changed. */
  isOutdated(instance: Instance): boolean {
    return this.#outdated.has(instance);
  }

  get isRolling(): boolean {
    return [...this.#outdated].some(({ state }) => state === 'serving');
  }

  canBeForgotten(now: number): boolean {
    if (this.#instances.size > 0 || this.#lookups.size > 0 || (this.settings && this.target > 0)) return false;
    // Whatever keeps a version from its `minInstances` may pass, and nothing would then bring it back.
    if (!this.retired && (this.settings?.minInstances ?? 0) > 0) return false;
    if (!this.deleted) return !this.failures.worthKeeping(now);
    return now - this.#deletedAt >= DELETED_MS && !this.failures.refusal(now);
  }

  /** Takes settings that show the version to exist and to be wanted. */
  activate(settings: FunctionSettings): void {
    this.settings = settings;
    this.deleted = false;
  }

  fillInSettings(settings: FunctionSettings | undefined): void {
    this.settings ??= settings;
  }

  markDeleted(): void {
    this.deleted = true;
    this.#deletedAt = performance.now();
  }

  markInUse(): void {
    this.#unconfirmedSince = undefined;
    this.retired = this.deleted = false;
  }

  /** A lookup can be ahead of the catalog, so a new version retires only once the catalog has caught up. */
  markUnused(catalogIsCurrentSince: (time: number) => boolean, now: number): void {
    if (this.retired) return;
    const since = this.#unconfirmedSince;
    this.retired = this.deleted || since === undefined || catalogIsCurrentSince(since);
    this.#calledAt = now;
  }

  postponeRetirement(ms: number): void {
    this.retired = false;
    this.#unconfirmedSince = performance.now() + ms;
  }

  touch(): void {
    this.busyAt = this.#calledAt = performance.now();
  }

  recordLoad({ calls, errors, refused = 0, queued, peak, inFlight }: VersionLoad): void {
    if (calls > errors + refused) this.failures.served();
    if (calls > 0 || queued > 0) this.touch();
    else if (peak > 0 || Object.keys(inFlight).length > 0) this.busyAt = performance.now();
  }

  /** Takes what new instances would be made from, and finds the instances that differ from it. */
  configure(template: string | undefined, secretsHash: string): void {
    const configuration = `${template ?? ''} ${secretsHash}`;
    // New secrets or a new environment may be just what the code lacked.
    if (configuration !== this.#configuration) this.failures = new Failures();
    this.#configuration = configuration;
    const differs = (one: Instance): boolean =>
      one.template !== template || (one.secretsHash ?? NO_SECRETS) !== secretsHash;
    this.#outdated = new Set(template === undefined || this.retired ? [] : [...this.#instances].filter(differs));
  }

  /** Moves the target to what the demand calls for. Routers have reported all calls up to `knownUntil`. */
  retarget(settings: FunctionSettings, demand: Omit<Demand, 'idleMs'>, knownUntil: number): void {
    const limits = {
      minInstances: this.retired || this.#unconfirmedSince !== undefined ? 0 : settings.minInstances,
      maxInstances: settings.maxInstances,
      requestsPerInstance: settings.requestsPerInstance,
      idleMs: this.retired ? MIN_IDLE_MS : Math.max(settings.idleSeconds * 1000, MIN_IDLE_MS),
    };
    const idleMs = this.deleted ? Infinity : knownUntil - (this.retired ? this.#calledAt : this.busyAt);
    this.target = targetInstances(this.target, limits, { ...demand, idleMs });
  }

  /** Keeps a lost instance from being replaced unless something needs it. */
  lowerTarget(): void {
    this.target = Math.min(this.target, this.inState('loading', 'serving').length);
  }

  add({ assignment, ...found }: BackendInstance, secretsHash = assignment?.secretsHash): Instance {
    const instance = Object.assign(new InstanceState(secretsHash, assignment), found, { version: this });
    this.#instances.add(instance);
    // An adopted instance stays until the load shows that it is not needed.
    if (instance.state === 'serving') this.target++;
    return instance;
  }

  remove(instance: Instance): boolean {
    return this.#instances.delete(instance);
  }

  /** Waits until an instance serves. `onChange` is called when the lookup joins the others, and if it gives up. */
  awaitInstance(signal: AbortSignal | undefined, onChange: () => void): Promise<LookupResult> {
    return new Promise((resolve, reject) => {
      const lookup = { since: performance.now(), resolve, reject };
      this.#lookups.add(lookup);
      signal?.addEventListener('abort', () => {
        if (!this.#lookups.delete(lookup)) return;
        reject(new PlatformError('unavailable', 'The lookup was given up.'));
        if (this.#lookups.size === 0) this.lowerTarget();
        onChange();
      });
      onChange();
    });
  }

  answerLookups(result: LookupResult): void {
    for (const lookup of this.#lookups) lookup.resolve(result);
    this.#lookups.clear();
  }

  /** Fails the lookups that began up to a time, or all of them. */
  failLookups(error: PlatformError, upTo = Infinity): void {
    for (const lookup of this.#lookups) {
      if (lookup.since > upTo) return;
      this.#lookups.delete(lookup);
      lookup.reject(error);
    }
    // Nothing is tried again until a call asks for it.
    if (this.inState('loading', 'serving').length === 0) this.target = 0;
  }
}
