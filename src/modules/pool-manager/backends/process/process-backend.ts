import { Inject, Injectable } from '@nestjs/common';
import { createHash } from 'node:crypto';
import { availableParallelism } from 'node:os';
import path from 'node:path';
import { messageOf, PlatformError } from '../../../../api/errors.js';
import type { Specialization } from '../../../../api/protocol/fetcher.js';
import { idKey, type IdKey, idOf, installationId, type ResourceId } from '../../../../api/resources/identity.js';
import type { View } from '../../../../api/resources/kinds.js';
import { Peer } from '../../../../runtime/fetcher/peer.js';
import { KEEP_WARM_MS } from '../../../../runtime/fetcher/runtime-client.js';
import { keepConnected, WARM_UP_NAME, warmUp } from '../../../../runtime/fetcher/warm-up.js';
import { FileThreads } from '../../../../runtime/file-work/file-threads.js';
import { CONFIG, type Config } from '../../../platform/config/config.js';
import { Log } from '../../../platform/logging/log.js';
import {
  Backend,
  type BackendObserver,
  type BuildOrder,
  type PoolTarget,
  type SpecializeOrder,
  type Stored,
} from '../backend.js';
import { BuildCaches } from './cache/build-caches.js';
import { LocalCache } from './cache/local-cache.js';
import { capacityFor } from './capacity.js';
import { buildLocally } from './local-build.js';
import { type Host, type InstanceSpec, LocalInstance } from './local-instance.js';
import { LocalPool } from './local-pool.js';
import { memoryLimitOf } from './memory-limit.js';
import { nextToFill } from './pool-plan.js';
import { runtimeOf } from './programs.js';
import { PythonSetUps } from './python-set-up.js';
import { RunFolder } from './run-folder.js';
import { Supervisor } from './supervisor/supervisor.js';
import { findWriteProtection } from './write-protection.js';

/** A start is nearly all CPU, so more at once than there are cores only makes each one later. */
const MAX_STARTING = Math.min(Math.max(availableParallelism(), 2), 16);
const STOP_GRACE_SECONDS = 10;

const recipeOf = (environment: View<'environment'>): Pick<InstanceSpec, 'runtime' | 'env' | 'memoryBytes'> => ({
  runtime: runtimeOf(environment),
  env: environment.env,
  memoryBytes: memoryLimitOf(environment),
});

@Injectable()
export class ProcessBackend extends Backend {
  readonly capacity: number;
  override readonly parallelism = Math.max(availableParallelism(), 2);
  private readonly host: Host;
  private readonly runFolder: RunFolder;
  private readonly pools = new Map<IdKey, LocalPool>();
  private readonly instances = new Map<string, LocalInstance>();
  private observer: BackendObserver | undefined;
  private warmed: Promise<void> | undefined;
  private keepWarmTimer: NodeJS.Timeout | undefined;
  private scheduled = false;
  private stopped = false;

  constructor(
    @Inject(CONFIG) config: Config,
    @Inject(Log) private readonly log: Log,
  ) {
    super();
    this.capacity = config.maxProcesses ?? capacityFor();
    this.runFolder = new RunFolder(config.dataDir);
    const { path: folder, temp } = this.runFolder;
    const supervisor = new Supervisor([folder, temp], (cause) =>
      log.warn(`The supervisor of local instances ended: ${cause}`),
    );
    const confine = findWriteProtection(folder);
    const workers = {
      ...{ call: new FileThreads('call'), deploy: new FileThreads('deploy'), ahead: new FileThreads('ahead') },
      cleanUp: new FileThreads('cleanUp'),
      sharePackages: confine !== undefined,
    };
    const cache = new LocalCache(path.join(folder, 'cache'), config.maxCacheBytes, workers);
    const buildCaches = new BuildCaches(
      path.join(config.dataDir, 'build-cache'),
      config.maxBuildCacheBytes,
      workers.cleanUp,
    );
    const controller = new Peer('controller', config.controllerUrl);
    const shared = { supervisor, temp, interpreters: config };
    const pythons = new PythonSetUps({
      ...shared,
      dataDir: config.dataDir,
      warn: (message) => log.warn(message),
      onChange: () => this.reconcileSoon(),
    });
    this.host = { ...shared, folder, controller, pythons, cache, buildCaches, workers, confine };
  }

  start(observer: BackendObserver): Promise<ResourceId[]> {
    this.observer = observer;
    this.runFolder.sweepOthers().catch((error: unknown) => {
      this.log.warn(`Could not remove the folders of earlier instances: ${messageOf(error)}`);
    });
    this.keepWarmTimer = setInterval(() => this.keepWarm(), KEEP_WARM_MS).unref();
    return Promise.resolve([]);
  }

  async stop(): Promise<void> {
    this.stopped = true;
    clearInterval(this.keepWarmTimer);
    for (const { spec } of this.pools.values()) this.deletePool(spec.environment);
    await Promise.all([this.warmed, ...[...this.instances.keys()].map((id) => this.end(id, STOP_GRACE_SECONDS))]);
    const { call, deploy, ahead, cleanUp } = this.host.workers;
    await Promise.all([call, deploy, ahead, cleanUp].map((threads) => threads.close()));
    await this.host.supervisor.close();
    this.host.controller.close();
    await this.runFolder.remove();
  }

  template(environment: View<'environment'>): string {
    const { runtime, env, memoryBytes } = recipeOf(environment);
    const recipe = JSON.stringify([runtime, Object.entries(env).sort(([a], [b]) => (a < b ? -1 : 1)), memoryBytes]);
    return createHash('sha256').update(recipe).digest('hex').slice(0, 16);
  }

  setPool(environment: View<'environment'>, target: PoolTarget): void {
    if (this.stopped) return;
    const id = idOf(environment.metadata);
    const template = this.template(environment);
    let pool = this.pools.get(idKey(id));
    if (pool?.spec.template !== template) {
      this.deletePool(id);
      pool = new LocalPool({ environment: id, template, ...recipeOf(environment) }, () => this.reconcileSoon());
      this.pools.set(idKey(id), pool);
    }
    pool.target = target;
    this.reconcileSoon();
  }

  deletePool(environment: ResourceId): void {
    const pool = this.pools.get(idKey(environment));
    this.pools.delete(idKey(environment));
    for (const instance of pool?.members ?? []) this.retire(instance);
  }

  async specialize(id: string, order: SpecializeOrder): Promise<Specialization> {
    const instance = this.instances.get(id);
    if (!instance) throw new PlatformError('unavailable', `The instance ${id} is gone.`);
    const load = instance.specialize(order);
    this.pools.get(idKey(instance.spec.environment))?.claimed(instance, load);
    this.reconcileSoon();
    return load;
  }

  async prepared(id: string): Promise<void> {
    await this.instances.get(id)?.prepared;
  }

  override hurry(environment: ResourceId): void {
    const pool = this.pools.get(idKey(environment));
    pool?.hurry();
    if (pool?.spec.runtime === 'python') this.host.pythons.need(pool.spec.env);
  }

  override forget(functionId: ResourceId): void {
    this.host.cache.forget(functionId);
    this.host.buildCaches.forget(functionId);
  }

  override forgetNamespace(namespace: string): void {
    this.host.buildCaches.forgetNamespace(namespace);
  }

  override keepOnly(stored: Stored): void {
    void this.host.buildCaches.keepOnly(stored);
  }

  async end(id: string, graceSeconds: number): Promise<void> {
    const instance = this.instances.get(id);
    if (instance?.state === 'claimed') return instance.end(graceSeconds);
    if (instance) this.retire(instance);
    await instance?.gone;
  }

  build(order: BuildOrder): Promise<void> {
    return buildLocally(this.host, order);
  }

  /** Reconciling calls the observer, which may be the caller here, so it never happens at once. */
  private reconcileSoon(): void {
    if (this.scheduled) return;
    this.scheduled = true;
    setImmediate(() => {
      this.scheduled = false;
      this.reconcile();
    });
  }

  private reconcile(): void {
    for (const pool of this.pools.values()) for (const instance of pool.surplus) this.retire(instance);
    const prepared = [...this.pools.values()].filter((pool) => this.hasInterpreter(pool));
    const starting = [...this.instances.values()].filter(({ state }) => state === 'starting').length;
    for (let room = Math.min(MAX_STARTING - starting, this.capacity - this.instances.size); room > 0; room--) {
      const pool = nextToFill(prepared);
      if (!pool) return;
      this.launch(pool);
    }
  }

  /** A Python pool waits for its set-up, and says so. */
  private hasInterpreter({ spec, target }: LocalPool): boolean {
    if (spec.runtime !== 'python') return true;
    if (target.size === 0) return false;
    const { python, problem } = this.host.pythons.of(spec.env);
    if (problem !== undefined) this.observer?.poolProblem(spec.environment, problem);
    return python !== undefined;
  }

  private launch(pool: LocalPool): void {
    const { environment } = pool.spec;
    const instance: LocalInstance = new LocalInstance(
      this.host,
      pool.spec,
      {
        output: (line) => this.observer?.output(instance.id, line),
        ready: (description) => {
          pool.started();
          this.observer?.poolProblem(environment, undefined);
          this.observer?.ready(description);
          this.reconcileSoon();
        },
      },
      pool.lowPriority,
    );
    pool.members.add(instance);
    this.instances.set(instance.id, instance);
    void instance.gone.then((reason) => {
      this.instances.delete(instance.id);
      if (pool.members.has(instance)) pool.lost(instance);
      if (instance.state === 'starting' && pool.spec.runtime === 'python') this.host.pythons.doubt(pool.spec.env);
      if (instance.state === 'starting') this.observer?.poolProblem(environment, reason);
      else if (instance.state !== 'retired') this.observer?.gone(instance.id, reason);
      this.reconcileSoon();
    });
    this.warmed ??= this.warmFetcher();
  }

  /** An unclaimed instance has nothing to finish. It is reported gone ahead of its exit, lest it be claimed. */
  private retire(instance: LocalInstance): void {
    const wasReady = instance.state === 'generic';
    instance.state = 'retired';
    this.pools.get(idKey(instance.spec.environment))?.members.delete(instance);
    instance.kill('was no longer needed');
    if (wasReady) queueMicrotask(() => this.observer?.gone(instance.id, 'The instance was no longer needed.'));
  }

  private async warmFetcher(): Promise<void> {
    keepConnected(this.host.controller);
    await warmUp(path.join(this.host.folder, '.warm-up'), {
      formats: ['zip', 'tar.gz', 'file', 'zip', 'tar.gz', 'file'],
      usesPacks: true,
      supply: () => this.host.cache,
    }).catch((error: unknown) => {
      this.log.warn(`Could not warm the fetcher: ${messageOf(error)}`);
    });
    this.host.cache.forget(installationId(WARM_UP_NAME));
  }

  private keepWarm(): void {
    void this.runFolder.touch();
    this.host.cache.trim();
    if (this.pools.size > 0) keepConnected(this.host.controller);
    for (const instance of this.instances.values()) if (instance.state === 'generic') void instance.check();
  }
}
