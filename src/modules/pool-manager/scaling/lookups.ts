import { Injectable } from '@nestjs/common';
import { PlatformError } from '../../../api/errors.js';
import type { LookupRequest, LookupResult, VersionQuery } from '../../../api/protocol/pool.js';
import { Catalog, type FunctionSettings } from '../catalog/catalog.js';
import { Reachability } from '../catalog/reachability.js';
import type { FunctionVersion } from '../instances/function-version.js';
import { Incidents } from '../instances/incidents.js';
import { Versions } from '../instances/versions.js';
import { RouterHub } from '../routers/router-hub.js';
import { Autoscaler } from './autoscaler.js';

/** Each router sends one lookup per version at a time, so this is far past any real need. */
const MAX_LOOKUPS_PER_VERSION = 1000;

/** Answers a router's request for a version's instances: at once if there are any, or as soon as one has loaded. */
@Injectable()
export class Lookups {
  constructor(
    private readonly catalog: Catalog,
    private readonly reachability: Reachability,
    private readonly versions: Versions,
    private readonly hub: RouterHub,
    private readonly incidents: Incidents,
    private readonly autoscaler: Autoscaler,
  ) {}

  async lookup(request: LookupRequest, signal?: AbortSignal): Promise<LookupResult> {
    const version = this.versions.activate(this.cachedReady(request) ?? (await this.readReady(request)));
    for (const instance of version.instances)
      if (request.avoid?.includes(instance.id)) this.incidents.avoided(instance);
    return this.instancesOf(version, signal);
  }

  async instancesOf(version: FunctionVersion, signal?: AbortSignal): Promise<LookupResult> {
    version.touch();
    const result = this.hub.resultFor(version.ref);
    if (result) return result;
    if (version.lookups.size >= MAX_LOOKUPS_PER_VERSION) {
      throw new PlatformError('too_many_requests', `Too many lookups wait for "${version.ref.name}".`);
    }
    const { settings } = version;
    if (!this.reachability.outage || !settings) {
      return version.awaitInstance(signal, () => this.autoscaler.reconcile(version));
    }
    await this.reachability.requireRecovery();
    return this.instancesOf(this.versions.activate(settings), signal);
  }

  private cachedReady(query: VersionQuery): FunctionSettings | undefined {
    const active = query.uid === undefined ? undefined : this.versions.find({ ...query, uid: query.uid });
    const settings = this.catalog.cached(query) ?? (active?.deleted ? undefined : active?.settings);
    return settings?.status === 'ready' && this.catalog.serves(settings.environment.name, query.namespace)
      ? settings
      : undefined;
  }

  private async readReady(query: VersionQuery): Promise<FunctionSettings> {
    if (this.reachability.outage) await this.reachability.requireRecovery();
    const settings = await this.catalog.read(query);
    if (settings.status === 'ready') return settings;
    const state = settings.status === 'failed' ? `has failed: ${settings.error ?? ''}` : 'is still pending.';
    throw new PlatformError('function_not_ready', `Version ${settings.metadata.uid} of "${query.name}" ${state}`);
  }
}
