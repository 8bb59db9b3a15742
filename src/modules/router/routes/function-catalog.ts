import { Injectable } from '@nestjs/common';
import { ControllerClient } from '../../../api/clients/controller-client.js';
import { PlatformError } from '../../../api/errors.js';
import type { VersionRef } from '../../../api/protocol/pool.js';
import type { View } from '../../../api/resources/kinds.js';
import type { FunctionReference } from '../../../api/resources/resource.js';
import { type Version, VersionCache, versionOf } from './version-cache.js';
import { WeightedChoice } from './weighted-choice.js';

interface RunningCanary {
  name: string;
  target: VersionRef;
  weight: number;
  turn: WeightedChoice<boolean>;
}

/** Tells which version of a function a call is for. */
@Injectable()
export class FunctionCatalog {
  readonly versions: VersionCache;
  /** Null for a function with no live version. */
  private readonly live = new Map<string, Version | null>();
  /** By the function's name. */
  private readonly canaries = new Map<string, RunningCanary>();
  private readonly listeners: ((name: string) => void)[] = [];

  constructor(controller: ControllerClient) {
    this.versions = new VersionCache(controller);
  }

  has(name: string): boolean {
    return this.live.has(name);
  }

  /** The listener hears of each function whose calls may now be for another version, or for none. */
  onChange(listener: (name: string) => void): void {
    this.listeners.push(listener);
  }

  /** A promise only for a pinned version whose settings have not arrived yet. */
  resolve({ name, uid }: FunctionReference): Version | Promise<Version> {
    const live = this.live.get(name);
    if (uid !== undefined && live !== undefined) {
      return live?.uid === uid ? live : (this.versions.get({ name, uid }) ?? this.versions.fetch({ name, uid }));
    }
    if (!live) throw new PlatformError('function_not_ready', 'The function has no live version.');
    const canary = this.canaries.get(name);
    return (canary?.turn.next() ? this.versions.get(canary.target) : undefined) ?? live;
  }

  /** Whether a version that was chosen for a reference is still a right one. */
  stillServes({ name, uid }: FunctionReference, version: VersionRef): boolean {
    if (uid !== undefined) return this.has(name);
    return this.live.get(name)?.uid === version.uid || this.canaries.get(name)?.target.uid === version.uid;
  }

  setFunction(name: string, resource: View<'function'> | undefined): void {
    if (resource) this.live.set(name, resource.liveUid === resource.metadata.uid ? versionOf(resource) : null);
    else this.live.delete(name);
    this.announce(name);
  }

  setCanary(before: View<'canary'> | undefined, after: View<'canary'> | undefined): void {
    const running = after?.status.state === 'running' ? after : undefined;
    const current = before && this.canaries.get(before.function.name);
    const old = current?.name === before?.metadata.name ? current : undefined;
    // Its counts change often, and starting the round again each time would skew a small share.
    if (old && old.target.uid === running?.function.uid && old.weight === running.status.weight) return;

    if (old) this.canaries.delete(old.target.name);
    if (running) {
      const { weight } = running.status;
      const turn = new WeightedChoice([
        { value: true, weight },
        { value: false, weight: 100 - weight },
      ]);
      this.canaries.set(running.function.name, { name: running.metadata.name, target: running.function, weight, turn });
    }
    if (old) this.announce(old.target.name);
  }

  /** Keeps the settings of the versions that `after` names at hand, in place of those of `before`. */
  repin(before: readonly FunctionReference[], after: readonly FunctionReference[]): void {
    for (const { name, uid } of after) {
      const live = this.live.get(name);
      if (uid !== undefined) this.versions.pin({ name, uid }, live?.uid === uid ? live : undefined);
    }
    for (const { name, uid } of before) if (uid !== undefined) this.versions.unpin({ name, uid });
  }

  private announce(name: string): void {
    for (const listener of this.listeners) listener(name);
  }
}
