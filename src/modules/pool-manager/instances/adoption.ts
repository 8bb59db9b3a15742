import { Injectable } from '@nestjs/common';
import { hasCode } from '../../../api/errors.js';
import type { Assignment, BackendInstance } from '../backends/backend.js';
import { InstanceProbe } from '../backends/instance-probe.js';
import { Catalog } from '../catalog/catalog.js';
import { Reachability } from '../catalog/reachability.js';
import { RouterHub } from '../routers/router-hub.js';
import { Callers } from './callers.js';
import { Drainer } from './drainer.js';
import type { FunctionVersion, Instance } from './function-version.js';
import { TRIAL } from './instance-state.js';
import { Versions } from './versions.js';

/** Takes over the instances that an earlier pool manager left. They serve as they are until their settings are read. */
@Injectable()
export class Adoption {
  private readonly unread = new Set<FunctionVersion>();

  constructor(
    private readonly catalog: Catalog,
    private readonly reachability: Reachability,
    private readonly versions: Versions,
    private readonly drainer: Drainer,
    private readonly callers: Callers,
    private readonly hub: RouterHub,
    private readonly probe: InstanceProbe,
  ) {}

  adopt(found: BackendInstance, assignment: Assignment): void {
    const version = this.versions.ensure(assignment);
    version.fillInSettings(this.catalog.cached(version.ref));
    if (!version.settings) this.unread.add(version);
    const instance = this.versions.add(version, found);
    this.callers.publish(instance);
    if (instance.secretsHash === TRIAL) this.drainer.drain(instance, 'trial');
    else {
      this.versions.publish(version);
      this.hub.expectRouters();
      if (instance.credential !== undefined) void this.checkCredential(instance);
    }
  }

  readMissingSettings(): void {
    if (this.reachability.outage) return;
    for (const version of this.unread) {
      this.unread.delete(version);
      this.catalog.read(version.ref).then(
        (settings) => {
          version.fillInSettings(settings);
          for (const instance of version.instances) this.callers.publish(instance);
        },
        async (error: unknown) => {
          if (hasCode(error, 'not_found')) version.markDeleted();
          else await this.reachability.check().then(() => this.unread.add(version));
        },
      );
    }
  }

  /** Credentials are derived from the role token, so an instance that predates a change of that refuses every call. */
  private async checkCredential(instance: Instance): Promise<void> {
    if ((await this.probe.ask(instance)) !== 'stranger' || instance.state !== 'serving') return;
    this.versions.note(
      instance.version,
      'The instance dates from an earlier role token, and is replaced.',
      instance.id,
    );
    this.drainer.drain(instance, 'replaced');
    this.versions.emit('changed', instance.version);
  }
}
