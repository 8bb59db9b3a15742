import { Injectable } from '@nestjs/common';
import { installationId, type ResourceId } from '../../../api/resources/identity.js';
import { Backend } from '../backends/backend.js';
import { Catalog, type FunctionSettings } from '../catalog/catalog.js';
import { Adoption } from '../instances/adoption.js';
import { Drainer } from '../instances/drainer.js';
import { Pools } from '../pools/pools.js';
import { Autoscaler } from './autoscaler.js';

const TICK_MS = 200;

/** Reconciles a function when it changes, and everything on each tick, since most decisions depend on the time. */
@Injectable()
export class ControlLoop {
  private ticker: NodeJS.Timeout | undefined;

  constructor(
    private readonly backend: Backend,
    private readonly catalog: Catalog,
    private readonly adoption: Adoption,
    private readonly autoscaler: Autoscaler,
    private readonly drainer: Drainer,
    private readonly pools: Pools,
  ) {}

  start(): void {
    this.catalog.on('function', (id, listed) => this.onFunction(id, listed));
    this.catalog.on('pinned', (settings) => this.autoscaler.keepWarm(settings));
    this.catalog.on('namespaceDeleted', (namespace) => this.backend.forgetNamespace?.(namespace));
    this.backend.keepOnly?.({
      hasFunction: (id) => this.catalog.listed(id) !== undefined,
      hasNamespace: (name) => this.catalog.replica.get('namespace', installationId(name)) !== undefined,
    });
    for (const listed of this.catalog.replica.all('function').values()) this.onFunction(listed.metadata, listed);
    this.ticker = setInterval(() => this.tick(), TICK_MS);
    this.tick();
  }

  stop(): void {
    clearInterval(this.ticker);
  }

  private onFunction(id: ResourceId, listed: FunctionSettings | undefined): void {
    if (listed) {
      this.pools.of(installationId(listed.environment.name)).touch();
      this.pools.balanceSoon();
    } else this.backend.forget?.(id);
    this.autoscaler.reconcileFunction(id, listed);
  }

  private tick(): void {
    this.adoption.readMissingSettings();
    this.catalog.refresh();
    this.autoscaler.reconcileAll();
    this.drainer.advance();
    this.pools.tick(performance.now());
  }
}
