import type { Route } from '../routes/route.js';

/**
 * Keeps values that routes share, each for as long as some route holds it. An edited route is built before its old
 * form is released, so what both hold lasts through the edit.
 */
export class RouteState<V> {
  private readonly entries = new Map<string, { value: V; routes: Set<Route> }>();
  private readonly held = new WeakMap<Route, string>();

  constructor(private readonly close: (value: V) => void) {}

  get(key: string): V | undefined {
    return this.entries.get(key)?.value;
  }

  heldBy(route: Route): V | undefined {
    const key = this.held.get(route);
    return key === undefined ? undefined : this.get(key);
  }

  keys(): string[] {
    return [...this.entries.keys()];
  }

  /** Returns one of the routes that hold a value. */
  holder(key: string): Route | undefined {
    const [route] = this.entries.get(key)?.routes ?? [];
    return route;
  }

  hold(route: Route, key: string, create: () => V): V {
    const entry = this.entries.get(key) ?? { value: create(), routes: new Set() };
    this.entries.set(key, entry);
    this.held.set(route, key);
    entry.routes.add(route);
    return entry.value;
  }

  release(route: Route): void {
    const key = this.held.get(route);
    const entry = key === undefined ? undefined : this.entries.get(key);
    if (key === undefined || !entry?.routes.delete(route) || entry.routes.size > 0) return;
    this.entries.delete(key);
    this.close(entry.value);
  }
}
