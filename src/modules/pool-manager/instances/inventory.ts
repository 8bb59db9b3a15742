import { Injectable } from '@nestjs/common';
import { hasCode } from '../../../api/errors.js';
import { Log } from '../../platform/logging/log.js';
import type { Assignment, BackendInstance, BackendObserver, Output } from '../backends/backend.js';
import { Catalog } from '../catalog/catalog.js';
import { Reachability } from '../catalog/reachability.js';
import { Capacity } from '../pools/capacity.js';
import { Pools } from '../pools/pools.js';
import { RouterHub } from '../routers/router-hub.js';
import { Drainer } from './drainer.js';
import type { FunctionVersion } from './function-version.js';
import { Incidents } from './incidents.js';
import { TRIAL_STAMP } from './trials.js';
import { Versions } from './versions.js';

/** Files what the backend reports, and adopts the instances that an earlier pool manager left. */
@Injectable()
export class Inventory implements BackendObserver {
  /** Adopted versions whose settings have yet to be read. */
  private readonly unread = new Set<FunctionVersion>();

  constructor(
    private readonly catalog: Catalog,
    private readonly reachability: Reachability,
    private readonly versions: Versions,
    private readonly pools: Pools,
    private readonly capacity: Capacity,
    private readonly incidents: Incidents,
    private readonly drainer: Drainer,
    private readonly hub: RouterHub,
    private readonly log: Log,
  ) {}

  ready(instance: BackendInstance): void {
    if (instance.assignment) this.adopt(instance, instance.assignment);
    else {
      this.pools.of(instance.environment).add(instance);
      this.capacity.balanceSoon();
    }
  }

  gone(id: string, reason: string): void {
    const instance = this.versions.instance(id);
    if (instance) this.incidents.gone(instance, reason);
    else this.pools.remove(id);
  }

  output(id: string, line: Output): void {
    const instance = this.versions.instance(id);
    if (instance) this.versions.log(instance.version, { ...line, instance: id });
  }

  poolProblem(environment: string, problem: string | undefined): void {
    const pool = this.pools.of(environment);
    if (problem === pool.problem) return;
    pool.problem = problem;
    if (problem === undefined) return;
    const message = `The environment "${environment}" cannot start instances: ${problem}`;
    this.log.warn(message);
    for (const version of this.versions.all()) {
      const waits = version.inState('serving').filter(({ outdated }) => !outdated).length < version.target;
      if (waits && version.settings?.environment.name === environment) this.versions.note(version, message);
    }
  }

  /** Until it succeeds, an adopted version serves as it is. */
  readAdopted(): void {
    if (this.reachability.outage) return;
    for (const version of this.unread) {
      this.unread.delete(version);
      this.catalog.read(version.name, version.uid).then(
        (settings) => (version.settings = settings),
        async (error: unknown) => {
          if (hasCode(error, 'not_found')) version.deleted = true;
          else await this.reachability.check().then(() => this.unread.add(version));
        },
      );
    }
  }

  private adopt(instance: BackendInstance, assignment: Assignment): void {
    const version = this.versions.ensure(assignment);
    version.settings ??= this.catalog.known(version.name, version.uid);
    if (!version.settings) this.unread.add(version);
    const adopted = this.versions.add(version, instance);
    if (assignment.stamp === TRIAL_STAMP) {
      adopted.state = 'draining';
      this.drainer.drain(adopted, 'trial');
      return;
    }
    version.target++;
    this.versions.publish(version);
    this.hub.expectRouters();
  }
}
