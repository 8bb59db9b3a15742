import { hostName } from './request-target.js';
import { RouteTrie } from './route-trie.js';
import type { Route } from './route.js';

/** Holds the routes of one namespace. Those that name the request's host come before those that name none. */
export class RouteTable {
  private readonly anyHost = new RouteTrie();
  private readonly byHost = new Map<string, RouteTrie>();

  get empty(): boolean {
    return this.byHost.size === 0 && this.anyHost.empty;
  }

  add(route: Route): void {
    this.trieOf(route.host).add(route);
  }

  remove(route: Route): void {
    const trie = this.trieOf(route.host);
    trie.remove(route);
    if (trie.empty) this.byHost.delete(route.host);
  }

  find(host: string, path: readonly string[], method: string, allowed?: Set<string>): Route | undefined {
    const own = this.byHost.size > 0 ? this.byHost.get(hostName(host)) : undefined;
    return own?.find(path, method, allowed) ?? this.anyHost.find(path, method, allowed);
  }

  private trieOf(host: string): RouteTrie {
    if (host === '') return this.anyHost;
    const trie = this.byHost.get(host) ?? new RouteTrie();
    this.byHost.set(host, trie);
    return trie;
  }
}
