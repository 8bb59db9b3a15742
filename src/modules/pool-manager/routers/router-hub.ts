import { Injectable } from '@nestjs/common';
import { randomUUID } from 'node:crypto';
import { EventEmitter } from 'node:events';
import {
  type Caller,
  type Endpoint,
  type InstanceSet,
  type LookupResult,
  type PoolMessage,
  type RouterReport,
  STREAM_SILENCE_MS,
  type VersionLoad,
  type VersionRef,
} from '../../../api/protocol/pool.js';

/** A router that lost its stream still serves calls. It gets this long to connect again and say which. */
export const RECONNECT_MS = 5000;

export interface RouterLink {
  send(text: string): void;
  close(): void;
}

interface RouterState {
  ack: number;
  heardAt: number;
  load: Map<string, VersionLoad>;
  callUrl?: string | undefined;
}

export interface Load {
  queued: number;
  peak: number;
  inFlight(instance: string): number;
}

/** Keeps what the routers have been told about instances, and what they have said about calls. */
@Injectable()
export class RouterHub extends EventEmitter<{ report: [RouterReport] }> {
  readonly epoch = randomUUID();
  private seq = 0;
  private readonly sets = new Map<string, InstanceSet>();
  private readonly callers = new Map<string, Caller>();
  private readonly routers = new Map<RouterLink, RouterState>();
  /** The last router that was lost may still be serving, so it is awaited for a while. */
  private lost: { at: number; heardAt: number } | undefined;

  get connected(): number {
    return this.routers.size;
  }

  /** Instances reach the connected routers' call ports here. */
  get callUrls(): string[] {
    return [...this.routers.values()].flatMap(({ callUrl }) => callUrl ?? []);
  }

  /** All calls up to this time have been reported. */
  get knownUntil(): number {
    let time = this.awaited?.heardAt ?? performance.now();
    for (const { heardAt, ack } of this.routers.values()) time = Math.min(time, ack < 0 ? -Infinity : heardAt);
    return time;
  }

  private get awaited(): { heardAt: number } | undefined {
    return this.lost && performance.now() - this.lost.at < RECONNECT_MS ? this.lost : undefined;
  }

  /** Allows for routers that serve calls but are not connected, as after the adoption of their instances. */
  expectRouters(heardAt = performance.now()): void {
    this.lost = { at: performance.now(), heardAt };
  }

  /** Stops waiting for lost routers, since none can connect during a shutdown. */
  expectNoRouters(): void {
    this.lost = undefined;
  }

  attach(link: RouterLink): void {
    this.routers.set(link, { ack: -1, heardAt: performance.now(), load: new Map() });
    const known = { sets: [...this.sets.values()], callers: [...this.callers.values()] };
    link.send(JSON.stringify({ type: 'snapshot', epoch: this.epoch, seq: this.seq, ...known } satisfies PoolMessage));
  }

  /** A `finished` router has said goodbye, and so has no calls left. */
  detach(link: RouterLink, finished: boolean): void {
    const router = this.routers.get(link);
    this.routers.delete(link);
    if (router && !finished) this.expectRouters(router.heardAt);
  }

  receive(link: RouterLink, report: RouterReport): void {
    if (!this.routers.has(link)) return;
    const load = new Map(report.load.map((entry) => [entry.uid, entry]));
    // A higher number was meant for an earlier pool manager.
    const ack = report.ack <= this.seq ? report.ack : -1;
    this.routers.set(link, { ack, heardAt: performance.now(), load, callUrl: report.callUrl });
    this.emit('report', report);
  }

  heartbeat(): void {
    for (const [link, { heardAt }] of this.routers) {
      if (performance.now() - heardAt < STREAM_SILENCE_MS) continue;
      this.detach(link, false);
      link.close();
    }
    this.broadcast({ type: 'heartbeat' });
  }

  /** Tells the routers which instances of a version take calls, and returns the number that they will acknowledge. */
  publish(ref: VersionRef, instances: Endpoint[]): number {
    const set = { ...ref, seq: ++this.seq, instances };
    if (instances.length > 0) this.sets.set(ref.uid, set);
    else this.sets.delete(ref.uid);
    this.broadcast({ type: 'set', set });
    return set.seq;
  }

  addCaller(caller: Caller): void {
    this.callers.set(caller.instance, caller);
    this.broadcast({ type: 'caller', caller });
  }

  removeCaller(instance: string): void {
    if (this.callers.delete(instance)) this.broadcast({ type: 'caller-ended', instance });
  }

  /** Returns the answer to a lookup, if any instance takes calls. */
  resultFor({ uid }: VersionRef): LookupResult | undefined {
    const set = this.sets.get(uid);
    return set?.instances[0] && { ...set, url: set.instances[0].url, epoch: this.epoch };
  }

  acknowledged(seq: number): boolean {
    return !this.awaited && [...this.routers.values()].every(({ ack }) => ack >= seq);
  }

  /** Adds up the routers' last reports. */
  loadOf({ uid }: VersionRef): Load {
    const entries = [...this.routers.values()].flatMap(({ load }) => load.get(uid) ?? []);
    const sum = (of: (entry: VersionLoad) => number): number => entries.reduce((total, entry) => total + of(entry), 0);
    return {
      queued: sum(({ queued }) => queued),
      peak: sum(({ peak }) => peak),
      inFlight: (instance) => sum(({ inFlight }) => inFlight[instance] ?? 0),
    };
  }

  private broadcast(message: PoolMessage): void {
    const text = JSON.stringify(message);
    for (const link of this.routers.keys()) link.send(text);
  }
}
