import { Injectable } from '@nestjs/common';
import { EventEmitter } from 'node:events';
import type { InstanceInfo, LogLine } from '../../../api/protocol/observations.js';
import type { LookupResult, VersionRef } from '../../../api/protocol/pool.js';
import { type IdKey, idKey, idOf, type ResourceId } from '../../../api/resources/identity.js';
import type { BackendInstance, Output } from '../backends/backend.js';
import type { FunctionSettings } from '../catalog/catalog.js';
import { FunctionLogs } from '../logs/function-logs.js';
import { RouterHub } from '../routers/router-hub.js';
import { type FunctionVersion, type Instance, VersionState } from './function-version.js';

interface VersionEvents {
  /** The autoscaler answers this event by reconciling the version, before `emit` returns. */
  changed: [version: FunctionVersion];
  coldStart: [ref: VersionRef, waitedMs: number];
  loadFailed: [ref: VersionRef];
  instanceEnded: [reason: string];
}

const NO_INSTANCES: ReadonlySet<Instance> = new Set();

/** Indexes the active versions and their instances. A function that is only stored has no entry to cost time. */
@Injectable()
export class Versions extends EventEmitter<VersionEvents> {
  private readonly active = new Set<FunctionVersion>();
  private readonly byFunction = new Map<IdKey, Map<string, FunctionVersion>>();
  private readonly byInstanceId = new Map<string, Instance>();
  private readonly byNamespace = new Map<string, Set<Instance>>();

  constructor(
    private readonly hub: RouterHub,
    private readonly logs: FunctionLogs,
  ) {
    super();
  }

  get instanceCount(): number {
    return this.byInstanceId.size;
  }

  all(): Iterable<FunctionVersion> {
    return this.active;
  }

  of(id: ResourceId): FunctionVersion[] {
    return [...(this.byFunction.get(idKey(id))?.values() ?? [])];
  }

  find(ref: VersionRef): FunctionVersion | undefined {
    return this.byFunction.get(idKey(ref))?.get(ref.uid);
  }

  ensure(ref: VersionRef): FunctionVersion {
    const siblings = this.byFunction.get(idKey(ref)) ?? new Map<string, FunctionVersion>();
    const version = siblings.get(ref.uid) ?? new VersionState({ ...idOf(ref), uid: ref.uid });
    this.byFunction.set(idKey(ref), siblings.set(ref.uid, version));
    this.active.add(version);
    return version;
  }

  activate(settings: FunctionSettings): FunctionVersion {
    const version = this.ensure(settings.metadata);
    version.activate(settings);
    return version;
  }

  forget(version: FunctionVersion): void {
    if (!this.active.delete(version)) return;
    const siblings = this.byFunction.get(idKey(version.ref));
    if (siblings?.delete(version.ref.uid) && siblings.size === 0) this.byFunction.delete(idKey(version.ref));
  }

  instances(): Instance[] {
    return [...this.active].flatMap(({ instances }) => [...instances]);
  }

  instancesIn(namespace: string): ReadonlySet<Instance> {
    return this.byNamespace.get(namespace) ?? NO_INSTANCES;
  }

  instance(id: string): Instance | undefined {
    return this.byInstanceId.get(id);
  }

  add(version: FunctionVersion, found: BackendInstance, secretsHash?: string): Instance {
    const instance = version.add(found, secretsHash);
    this.byInstanceId.set(instance.id, instance);
    const { namespace } = version.ref;
    this.byNamespace.set(namespace, (this.byNamespace.get(namespace) ?? new Set<Instance>()).add(instance));
    return instance;
  }

  /** Returns false if the instance had been removed before. */
  remove(instance: Instance): boolean {
    if (!instance.version.remove(instance)) return false;
    this.byInstanceId.delete(instance.id);
    const { namespace } = instance.version.ref;
    const neighbours = this.byNamespace.get(namespace);
    if (neighbours?.delete(instance) && neighbours.size === 0) this.byNamespace.delete(namespace);
    this.hub.removeCaller(instance.id);
    if (instance.state === 'serving') this.publish(instance.version);
    return true;
  }

  /** Tells routers and waiting lookups which instances take calls. Returns the number that routers will acknowledge. */
  publish(version: FunctionVersion, coldStart?: LookupResult['coldStart']): number {
    const open = version.inState('serving').filter(({ suspect }) => !suspect);
    const endpoints = open.map(({ id, url, native, credential }) => ({ id, url, native, credential }));
    const seq = this.hub.publish(version.ref, endpoints);
    const result = this.hub.resultFor(version.ref);
    if (result) version.answerLookups({ ...result, coldStart });
    return seq;
  }

  /** Leaves out the instances that a deleted function of the same name has yet to end. */
  describe(functionId: ResourceId): InstanceInfo[] {
    return this.of(functionId)
      .filter(({ deleted }) => !deleted)
      .flatMap(({ ref: { uid }, instances }) =>
        [...instances].map(({ id, url, state, pid, pod }) => ({ id, uid, url, state, pid, pod })),
      );
  }

  /** Adds a line to the function's log, unless that was deleted with the function. */
  log({ ref, deleted }: FunctionVersion, line: Output & Pick<LogLine, 'instance'>): void {
    if (!deleted) this.logs.append(ref, { ...line, uid: ref.uid });
  }

  /** Writes a message from the platform into the function's log, where its owner will look. */
  note(version: FunctionVersion, message: string, instance = '', requestId?: string): void {
    this.log(version, { stream: 'platform', message, instance, requestId });
  }
}
