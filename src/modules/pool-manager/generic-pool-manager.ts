import { Inject, Injectable } from '@nestjs/common';
import { PlatformError } from '../../api/errors.js';
import type { LookupRequest, LookupResult, RouterReport, VersionRef } from '../../api/protocol/pool.js';
import { CONFIG, type Config } from '../platform/config/config.js';
import { Backend } from './backends/backend.js';
import { Catalog, type FunctionSettings } from './catalog/catalog.js';
import { Reachability } from './catalog/reachability.js';
import { Autoscaler } from './instances/autoscaler.js';
import { Drainer } from './instances/drainer.js';
import type { FunctionVersion } from './instances/function-version.js';
import { Incidents } from './instances/incidents.js';
import { Inventory } from './instances/inventory.js';
import { Versions } from './instances/versions.js';
import { Capacity } from './pools/capacity.js';
import { Pools } from './pools/pools.js';
import { RouterHub } from './routers/router-hub.js';
import { FunctionStatistics } from './stats/function-statistics.js';
import { waitFor, within } from './waiting.js';

const TICK_MS = 200;
/** Each router sends one lookup per version at a time, so this is far past any real need. */
const MAX_LOOKUPS_PER_VERSION = 1000;
/** During an outage, how long a lookup waits to learn that it is over. */
const RECOVERY_WAIT_MS = 500;
/** How long a verified version has to go live, or to become a canary, before it loses its instance. */
const GOING_LIVE_MS = 5000;
/** How long a deploy waits for its version's load pack. It goes live without one after that. */
const PACK_WAIT_MS = 15_000;
/** How long a hand-over waits for loads that have begun. */
const HAND_OVER_MS = 3000;

/** Answers lookups, makes pools on demand, and keeps the instances in line with the resources and the load. */
@Injectable()
export class GenericPoolManager {
  private ticker: NodeJS.Timeout | undefined;

  constructor(
    private readonly backend: Backend,
    private readonly catalog: Catalog,
    private readonly reachability: Reachability,
    private readonly versions: Versions,
    private readonly pools: Pools,
    private readonly capacity: Capacity,
    private readonly autoscaler: Autoscaler,
    private readonly drainer: Drainer,
    private readonly incidents: Incidents,
    private readonly inventory: Inventory,
    private readonly hub: RouterHub,
    private readonly statistics: FunctionStatistics,
    @Inject(CONFIG) private readonly config: Config,
  ) {}

  /** Takes over what the backend has. The catalog must be loaded. */
  async start(): Promise<void> {
    for (const environment of await this.backend.start(this.inventory)) this.pools.of(environment).touch();
    this.hub.on('report', (report) => this.onReport(report));
    this.catalog.on('function', (name, listed) => this.onFunction(name, listed));
    this.catalog.on('pinned', (settings) => this.keepWarm(settings));
    for (const [name, listed] of this.catalog.replica.all('function')) this.onFunction(name, listed);
    this.ticker = setInterval(() => this.tick(), TICK_MS);
    this.tick();
  }

  /** Instances that can outlive this process are left to the next pool manager. The others finish their calls. */
  async stop(deadline = Infinity): Promise<void> {
    this.autoscaler.stopping = new PlatformError('unavailable', 'The pool manager is stopping.');
    this.capacity.stop();
    const versions = (): FunctionVersion[] => [...this.versions.all()];
    // Withdraws the claims: an instance that one of them got after the drain below would hold up the stop.
    for (const version of versions()) this.autoscaler.reconcile(version);
    await waitFor(() => versions().every((version) => version.inState('loading').length === 0), HAND_OVER_MS);
    if (this.config.backend === 'process') {
      this.hub.expectNoRouters();
      for (const { instances } of versions()) for (const one of instances) this.drainer.drain(one, 'shutdown');
      this.drainer.advance();
      await this.drainer.finish(Math.min(this.config.shutdownTimeout * 1000, deadline - performance.now()));
    }
    clearInterval(this.ticker);
    for (const version of versions()) version.failLookups(this.autoscaler.stopping);
    await this.backend.stop();
  }

  /** The version's instances: at once if it has any, or else as soon as one has loaded. */
  async lookup({ name, uid, avoid = [] }: LookupRequest, signal?: AbortSignal): Promise<LookupResult> {
    const version = this.activate(this.readySettings(name, uid) ?? (await this.readReady(name, uid)));
    for (const instance of version.instances) if (avoid.includes(instance.id)) this.incidents.avoided(instance);
    return this.instanceOf(version, signal);
  }

  /** Loads a pending version, to see whether it can be. The instance stays, and serves if the version goes live. */
  async verify({ name, uid }: VersionRef, signal: AbortSignal): Promise<void> {
    const version = this.activate(await this.catalog.read(name, uid));
    await this.instanceOf(version, signal);
    const keepFor = (ms: number): void => {
      version.retired = false;
      version.unconfirmedSince = performance.now() + ms;
    };
    keepFor(PACK_WAIT_MS);
    // With its pack stored first, no cold call to the version has to do without one.
    await within(Promise.all(version.inState('serving').map(({ id }) => this.backend.prepared(id))), PACK_WAIT_MS);
    keepFor(GOING_LIVE_MS);
  }

  private readySettings(name: string, uid: string | undefined): FunctionSettings | undefined {
    const active = uid === undefined ? undefined : this.versions.find({ name, uid });
    const settings = this.catalog.known(name, uid) ?? (active?.deleted ? undefined : active?.settings);
    return settings?.status === 'ready' && this.catalog.environment(settings.environment.name) ? settings : undefined;
  }

  private async readReady(name: string, uid: string | undefined): Promise<FunctionSettings> {
    if (this.reachability.outage) await this.awaitRecovery();
    const settings = await this.catalog.read(name, uid);
    if (settings.status === 'ready') return settings;
    const state = settings.status === 'failed' ? `has failed: ${settings.error ?? ''}` : 'is still pending.';
    throw new PlatformError('function_not_ready', `Version ${settings.metadata.uid} of "${name}" ${state}`);
  }

  private async awaitRecovery(): Promise<void> {
    await within(this.reachability.check(), RECOVERY_WAIT_MS);
    if (this.reachability.outage) throw this.reachability.outage;
  }

  private activate(settings: FunctionSettings): FunctionVersion {
    const version = this.versions.ensure(settings.metadata);
    version.settings = settings;
    version.deleted = false;
    return version;
  }

  private async instanceOf(version: FunctionVersion, signal?: AbortSignal): Promise<LookupResult> {
    version.touch();
    const result = this.versions.resultFor(version);
    if (result) return result;
    if (version.lookups.size >= MAX_LOOKUPS_PER_VERSION) {
      throw new PlatformError('too_many_requests', `Too many lookups wait for "${version.name}".`);
    }
    if (this.reachability.outage && version.settings) {
      const { settings } = version;
      await this.awaitRecovery();
      return this.instanceOf(this.activate(settings), signal);
    }
    return new Promise((resolve, reject) => {
      const lookup = { since: performance.now(), resolve, reject };
      version.lookups.add(lookup);
      signal?.addEventListener('abort', () => {
        if (!version.lookups.delete(lookup)) return;
        reject(new PlatformError('unavailable', 'The lookup was given up.'));
        if (version.lookups.size === 0) version.lowerTarget();
        this.autoscaler.reconcile(version);
      });
      this.autoscaler.reconcile(version);
    });
  }

  private onFunction(name: string, listed: FunctionSettings | undefined): void {
    if (listed) {
      this.pools.of(listed.environment.name).touch();
      this.capacity.balanceSoon();
      this.keepWarm(listed);
    } else this.backend.forget?.(name);
    for (const version of this.versions.named(name)) {
      if (!listed) version.deleted = true;
      this.autoscaler.reconcile(version);
    }
  }

  private keepWarm(settings: FunctionSettings): void {
    if (settings.minInstances > 0 && settings.status === 'ready' && this.catalog.inUse(settings.metadata)) {
      this.autoscaler.reconcile(this.activate(settings));
    }
  }

  private onReport({ load, incidents }: RouterReport): void {
    for (const incident of incidents) this.incidents.reported(incident);
    for (const entry of load) {
      const version = this.versions.find(entry);
      if (this.catalog.listed(entry.name) ?? version?.deleted === false) this.statistics.record(entry);
      if (!version) continue;
      if (entry.calls > entry.errors + (entry.refused ?? 0)) version.failures.served();
      if (entry.calls > 0 || entry.queued > 0) version.touch();
      else if (entry.peak > 0 || Object.keys(entry.inFlight).length > 0) version.busyAt = performance.now();
      this.autoscaler.reconcile(version);
    }
    this.drainer.advance();
  }

  private tick(): void {
    if (this.reachability.outage) this.reachability.checkSoon();
    this.inventory.readAdopted();
    void this.catalog.readPins();
    for (const version of this.versions.all()) this.autoscaler.reconcile(version);
    this.drainer.advance();
    this.pools.tick(performance.now());
    this.statistics.prune();
    this.capacity.balanceSoon();
  }
}
