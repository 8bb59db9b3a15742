import { Injectable } from '@nestjs/common';
import { EventEmitter } from 'node:events';
import type { InstanceInfo, LogLine } from '../../../api/protocol/observations.js';
import type { LookupResult, VersionRef } from '../../../api/protocol/pool.js';
import type { BackendInstance, Output } from '../backends/backend.js';
import { FunctionLogs } from '../logs/function-logs.js';
import { RouterHub } from '../routers/router-hub.js';
import { FunctionVersion } from './function-version.js';
import type { Instance } from './instance.js';

/** The active versions and their instances. A function that is only stored has no entry, and costs a tick nothing. */
@Injectable()
export class Versions extends EventEmitter<{ changed: [FunctionVersion] }> {
  private readonly byUid = new Map<string, FunctionVersion>();
  private readonly byName = new Map<string, Set<FunctionVersion>>();
  private readonly instances = new Map<string, Instance>();

  constructor(
    private readonly hub: RouterHub,
    private readonly logs: FunctionLogs,
  ) {
    super();
  }

  get instanceCount(): number {
    return this.instances.size;
  }

  all(): Iterable<FunctionVersion> {
    return this.byUid.values();
  }

  named(name: string): FunctionVersion[] {
    return [...(this.byName.get(name) ?? [])];
  }

  find({ name, uid }: VersionRef): FunctionVersion | undefined {
    const version = this.byUid.get(uid);
    return version?.name === name ? version : undefined;
  }

  ensure({ name, uid }: VersionRef): FunctionVersion {
    let version = this.byUid.get(uid);
    if (!version) {
      version = new FunctionVersion(name, uid);
      this.byUid.set(uid, version);
      this.byName.set(name, (this.byName.get(name) ?? new Set<FunctionVersion>()).add(version));
    }
    return version;
  }

  forget(version: FunctionVersion): void {
    if (this.byUid.get(version.uid) !== version) return;
    this.byUid.delete(version.uid);
    const siblings = this.byName.get(version.name);
    if (siblings?.delete(version) && siblings.size === 0) this.byName.delete(version.name);
  }

  instance(id: string): Instance | undefined {
    return this.instances.get(id);
  }

  /** An instance that comes with an assignment is serving already. */
  add(version: FunctionVersion, { assignment, ...found }: BackendInstance, stamp = assignment?.stamp): Instance {
    const instance: Instance = {
      ...found,
      version,
      stamp,
      state: assignment ? 'serving' : 'loading',
      native: assignment?.native ?? false,
      since: performance.now(),
      outdated: false,
      suspect: false,
      ending: false,
    };
    version.instances.add(instance);
    this.instances.set(instance.id, instance);
    return instance;
  }

  /** False if it had been removed before. */
  remove(instance: Instance): boolean {
    if (!instance.version.instances.delete(instance)) return false;
    this.instances.delete(instance.id);
    if (instance.state === 'serving') this.publish(instance.version);
    return true;
  }

  /** Tells routers and waiting lookups which instances take calls. Gives the number that routers will acknowledge. */
  publish(version: FunctionVersion, coldStart?: LookupResult['coldStart']): number {
    const open = version.inState('serving').filter(({ suspect }) => !suspect);
    const seq = this.hub.publish(
      version,
      open.map(({ id, url, native }) => ({ id, url, native })),
    );
    const result = this.resultFor(version);
    if (result) version.answerLookups({ ...result, coldStart });
    return seq;
  }

  /** Undefined while no instance takes calls. */
  resultFor({ uid }: VersionRef): LookupResult | undefined {
    const set = this.hub.setOf(uid);
    const url = set?.instances[0]?.url;
    return set && url !== undefined ? { ...set, url, epoch: this.hub.epoch } : undefined;
  }

  describe(name: string): InstanceInfo[] {
    return this.named(name).flatMap(({ uid, instances }) =>
      [...instances].map(({ id, url, state, pid, pod }) => ({ id, uid, url, state, pid, pod })),
    );
  }

  /** Adds to the function's log, unless that has been deleted with it. */
  log(version: FunctionVersion, line: Output & Pick<LogLine, 'instance'>): void {
    if (!version.deleted) this.logs.append(version.name, { ...line, uid: version.uid });
  }

  /** Tells the function's owner something, in its log. */
  note(version: FunctionVersion, message: string, instance = '', requestId?: string): void {
    this.log(version, { stream: 'platform', message, instance, requestId });
  }
}
