import type { Caller, PoolMessage } from '../../../api/protocol/pool.js';
import { STOP } from '../../../api/protocol/runtime.js';

/** A new pool manager does not list the pods that are already stopping, and their shutdown hooks may make calls. */
const UNLISTED_MS = STOP.hookMs;
/** An instance that has just been claimed may make a call before the stream has told of it. */
const ARRIVAL_MS = 2000;
const MAX_AWAITED = 1000;

/** Knows the instances that may call other functions. What the pool manager said last holds while it is down. */
export class Callers {
  /** No token can be judged before the first snapshot. */
  loaded = false;
  private readonly byInstance = new Map<string, Caller>();
  private readonly awaited = new Set<{ instance: string; wake: () => void }>();
  /** This maps a namespace to the functions that each of its functions may call. */
  private graphs: Map<string, Map<string, Set<string>>> | undefined;
  private readonly cycles = new Map<string, boolean>();
  private epoch = '';

  constructor(private readonly isServing: (caller: Caller) => boolean) {}

  get(instance: string): Caller | undefined {
    return this.byInstance.get(instance);
  }

  /** Tells whether an instance knows no other call port than this. */
  dependOn(callUrl: string): boolean {
    return [...this.byInstance.values()].some((caller) => caller.callUrl === callUrl);
  }

  /** Waits a moment for an instance to be listed. */
  arrival(instance: string): Promise<void> {
    if (this.awaited.size >= MAX_AWAITED) return Promise.resolve();
    return new Promise((resolve) => {
      const wake = (): void => {
        clearTimeout(timer);
        this.awaited.delete(waiter);
        resolve();
      };
      const waiter = { instance, wake };
      const timer = setTimeout(wake, ARRIVAL_MS);
      this.awaited.add(waiter);
    });
  }

  /** Tells whether the `calls` of running instances lead from a callee back to its caller. */
  leadsBack({ namespace, name }: Caller, callee: string): boolean {
    const key = `${namespace}/${name}/${callee}`;
    let found = this.cycles.get(key);
    if (found === undefined) this.cycles.set(key, (found = this.reachableFrom(namespace, callee).has(name)));
    return found;
  }

  receive(message: PoolMessage): void {
    if (message.type === 'caller') this.add(message.caller);
    else if (message.type === 'caller-ended') this.remove(message.instance);
    else if (message.type === 'snapshot') {
      for (const caller of this.byInstance.values()) {
        if (message.epoch === this.epoch) this.remove(caller.instance);
        else this.removeUnlessListed(caller);
      }
      for (const caller of message.callers ?? []) this.add(caller);
      this.epoch = message.epoch;
      this.loaded = true;
    }
  }

  private add(caller: Caller): void {
    this.byInstance.set(caller.instance, caller);
    this.forgetGraphs();
    for (const { instance, wake } of this.awaited) if (instance === caller.instance) wake();
  }

  private remove(instance: string): void {
    if (this.byInstance.delete(instance)) this.forgetGraphs();
  }

  /** An instance that is listed again has a new entry by then. */
  private removeUnlessListed(caller: Caller): void {
    setTimeout(() => {
      if (this.byInstance.get(caller.instance) !== caller) return;
      if (this.isServing(caller)) this.removeUnlessListed(caller);
      else this.remove(caller.instance);
    }, UNLISTED_MS).unref();
  }

  private forgetGraphs(): void {
    this.graphs = undefined;
    this.cycles.clear();
  }

  private reachableFrom(namespace: string, start: string): Set<string> {
    const graph = (this.graphs ??= this.buildGraphs()).get(namespace);
    const reached = new Set([start]);
    for (const name of reached) for (const next of graph?.get(name) ?? []) reached.add(next);
    return reached;
  }

  private buildGraphs(): Map<string, Map<string, Set<string>>> {
    const graphs = new Map<string, Map<string, Set<string>>>();
    for (const { namespace, name, calls } of this.byInstance.values()) {
      const graph = graphs.get(namespace) ?? new Map<string, Set<string>>();
      graphs.set(namespace, graph.set(name, new Set([...(graph.get(name) ?? []), ...calls])));
    }
    return graphs;
  }
}
