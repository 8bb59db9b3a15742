import { Inject, Injectable, type OnApplicationShutdown, type OnModuleInit } from '@nestjs/common';
import { PoolManagerClient } from '../../../api/clients/pool-manager-client.js';
import type {
  CallIncident,
  InstanceSet,
  LookupResult,
  PoolMessage,
  RouterReport,
  VersionLoad,
  VersionRef,
} from '../../../api/protocol/pool.js';
import { type IdKey, idKey, idOf, type ResourceId } from '../../../api/resources/identity.js';
import { CONFIG, type Config } from '../../platform/config/config.js';
import { Health } from '../../platform/health/health.js';
import { Log } from '../../platform/logging/log.js';
import { RouterMetrics } from '../telemetry/router-metrics.js';
import { Callers } from './callers.js';
import { lookUp } from './lookup.js';
import { PoolStream, type StreamPeer } from './pool-stream.js';
import { type ServiceHost, VersionService, type Waiter } from './version-service.js';

const MAX_INCIDENTS = 200;
/** A report has at most this many versions with only counts to tell, so that building it stalls no call. */
const MAX_QUIET_VERSIONS = 250;
/** The pool manager gives up first, and says why. */
const LOOKUP_MARGIN_MS = 5000;

/** Maps each version to its instances and their calls, and keeps in step with the pool manager. */
@Injectable()
export class FunctionServiceMap<W extends Waiter = Waiter>
  implements ServiceHost<W>, StreamPeer, OnModuleInit, OnApplicationShutdown
{
  readonly callers = new Callers((caller) =>
    this.versionsOf(caller).some((service) => service.isUsing(caller.instance)),
  );
  private readonly services = new Map<IdKey, Map<string, VersionService<W>>>();
  /** The next report looks only at these. */
  private readonly active = new Set<VersionService<W>>();
  private readonly incidents: CallIncident[] = [];
  readonly stream: PoolStream;
  private epoch = '';
  private ack = 0;

  constructor(
    @Inject(CONFIG) private readonly config: Config,
    private readonly client: PoolManagerClient,
    private readonly metrics: RouterMetrics,
    log: Log,
    private readonly health: Health,
  ) {
    this.stream = new PoolStream(client, this, log);
    metrics.watch({ servicesOf: (id) => this.versionsOf(id), connected: () => this.stream.current });
  }

  onModuleInit(): void {
    this.stream.start();
  }

  onApplicationShutdown(): Promise<void> {
    return this.stream.stop();
  }

  /** Returns a version's service, which is made if there is none. */
  get(ref: VersionRef): VersionService<W> {
    const { uid } = ref;
    let versions = this.services.get(idKey(ref));
    if (!versions) this.services.set(idKey(ref), (versions = new Map<string, VersionService<W>>()));
    let service = versions.get(uid);
    if (!service) versions.set(uid, (service = new VersionService({ ...idOf(ref), uid }, this)));
    return service;
  }

  versionsOf(id: ResourceId): VersionService<W>[] {
    return [...(this.services.get(idKey(id))?.values() ?? [])];
  }

  instanceUrls(): string[] {
    return [...this.services.values()].flatMap((versions) => [...versions.values()].flatMap(({ urls }) => urls));
  }

  reportIncident(incident: CallIncident): void {
    if (this.incidents.push(incident) > MAX_INCIDENTS) this.incidents.shift();
    this.stream.reportSoon();
  }

  changed(service: VersionService<W>, urgent: boolean): void {
    this.active.add(service);
    if (urgent) this.stream.reportSoon();
  }

  lookUp(service: VersionService<W>): Promise<LookupResult | undefined> {
    const startedAt = performance.now();
    const timeoutMs = Math.ceil(this.config.instanceWait * 1000) + LOOKUP_MARGIN_MS;
    return lookUp(service, { client: this.client, stream: this.stream, timeoutMs }, (result) => {
      // Instances from a pool manager that the stream does not come from would never be removed.
      if (result.epoch === this.epoch || !this.stream.current) this.apply(service, result.epoch, result);
      if (result.coldStart) this.metrics.countColdStart(service.ref, performance.now() - startedAt);
    });
  }

  receive(message: PoolMessage): void {
    this.callers.receive(message);
    if (message.type === 'set') {
      this.apply(this.get(message.set), this.epoch, message.set);
      this.ack = Math.max(this.ack, message.set.seq);
    } else if (message.type === 'snapshot') {
      const { epoch, seq } = message;
      const listed = new Map(message.sets.map((set) => [this.get(set), set.instances]));
      this.epoch = epoch;
      this.ack = seq;
      for (const versions of this.services.values()) {
        for (const service of versions.values())
          this.apply(service, epoch, { seq, instances: listed.get(service) ?? [] });
      }
    } else return;
    this.stream.reportSoon();
  }

  takeReport(): RouterReport {
    const load: VersionLoad[] = [];
    let quiet = 0;
    for (const service of this.active) {
      if (!service.busy && ++quiet > MAX_QUIET_VERSIONS) continue;
      const entry = service.takeLoad();
      if (entry) load.push(entry);
      if (!service.busy) this.active.delete(service);
      if (service.unused) this.drop(service);
    }
    if (quiet > MAX_QUIET_VERSIONS) this.stream.reportSoon();
    const callUrl = this.health.stopping ? undefined : this.config.callUrl;
    return { ack: this.ack, load, incidents: this.incidents.splice(0), callUrl };
  }

  private apply(service: VersionService<W>, epoch: string, set: Pick<InstanceSet, 'seq' | 'instances'>): void {
    if (service.applied.epoch === epoch && service.applied.seq > set.seq) return;
    service.applied = { epoch, seq: set.seq };
    service.setInstances(set.instances);
    if (set.instances.length === 0) this.active.add(service);
  }

  private drop(service: VersionService<W>): void {
    const { ref } = service;
    const versions = this.services.get(idKey(ref));
    if (versions?.get(ref.uid) === service) versions.delete(ref.uid);
    if (versions?.size === 0) this.services.delete(idKey(ref));
  }
}
