import { Injectable } from '@nestjs/common';
import { hasCode, messageOf, type PlatformError, saysDiskIsFull } from '../../../api/errors.js';
import { Log } from '../../platform/logging/log.js';
import type { BackendInstance } from '../backends/backend.js';
import { Reachability } from '../catalog/reachability.js';
import { NoRoom } from '../pools/pool-problems.js';
import { type GenericPool, type Loaded, LoadTimeout } from '../pools/generic-pool.js';
import { Callers } from './callers.js';
import { Drainer } from './drainer.js';
import type { FunctionVersion, Instance } from './function-version.js';
import { Versions } from './versions.js';

/** Turns a claimed instance into one that serves, and tells the code's failures from the platform's. */
@Injectable()
export class Launcher {
  constructor(
    private readonly versions: Versions,
    private readonly drainer: Drainer,
    private readonly callers: Callers,
    private readonly reachability: Reachability,
    private readonly log: Log,
  ) {}

  async launch(version: FunctionVersion, pool: GenericPool, free: BackendInstance, secretsHash: string): Promise<void> {
    const instance = this.versions.add(version, free, secretsHash);
    // The outcome belongs to the present configuration, even if the version has another by then.
    const { failures } = version;
    try {
      const calling = this.callers.admit(instance);
      const extras = { callVariables: calling && (await calling) };
      const specialization = await pool.specialize(instance.id, version.ref, secretsHash, extras);
      if (!version.instances.has(instance)) throw new Error('The instance ended as soon as it had loaded.');
      failures.loaded();
      if (instance.state === 'loading') this.serve(instance, specialization);
    } catch (error) {
      const timedOut = error instanceof LoadTimeout;
      const blamed = hasCode(error, 'function_load_failed', 'function_not_ready', 'not_found');
      // The instance stays `loading` meanwhile, so that no other is claimed before the cause is known.
      if (!blamed || timedOut) await this.reachability.check();
      if (saysDiskIsFull(messageOf(error))) {
        failures.pauseFor(new NoRoom(`No instance could be prepared: ${messageOf(error)}`), performance.now());
        this.reportRefusal(instance);
      } else if (blamed && !(timedOut && this.reachability.outage)) {
        failures.loadFailed(error, performance.now());
        this.reportLoadFailure(instance, error);
      } else if (!this.reachability.outage) {
        failures.platformFailed(messageOf(error), instance.since, performance.now());
        const { namespace, name } = version.ref;
        this.log.warn({ namespace }, `Could not prepare ${instance.id} for ${name}: ${messageOf(error)}`);
        this.reportRefusal(instance);
      }
      this.drainer.drain(instance, 'failed');
    }
    this.versions.emit('changed', version);
  }

  private serve(instance: Instance, loaded: Loaded): void {
    const { fetchMs, loadMs } = loaded;
    const { version, since: claimedAt } = instance;
    const [first] = version.lookups;
    instance.loaded(loaded);
    if (first) version.touch();
    this.versions.publish(version, first && { claimMs: Math.max(0, claimedAt - first.since), fetchMs, loadMs });
    if (first && !version.deleted) this.versions.emit('coldStart', version.ref, instance.since - first.since);
  }

  private reportRefusal({ id, version }: Instance): void {
    const refusal = version.failures.refusal(performance.now());
    if (refusal) this.versions.note(version, refusal.message, id);
  }

  private reportLoadFailure(instance: Instance, error: PlatformError): void {
    const { id, version } = instance;
    if (error.code !== 'function_load_failed' || version.deleted || this.drainer.drainOf(instance)?.ending) return;
    this.versions.emit('loadFailed', version.ref);
    this.versions.note(version, `Failed to load: ${error.message}`, id);
  }
}
