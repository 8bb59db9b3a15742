import { PlatformError } from '../../../api/errors.js';
import { hostName } from './request-target.js';
import { RouteTrie } from './route-trie.js';
import type { Route } from './route.js';

/** Finds routes by host and path. Those that name the request's host come before those that name none. */
export class RouteTable {
  private readonly anyHost: RouteTrie;
  private readonly byHost = new Map<string, RouteTrie>();
  private readonly ignoresCase: boolean;

  constructor({ ignoresCase = false } = {}) {
    this.ignoresCase = ignoresCase;
    this.anyHost = new RouteTrie(ignoresCase);
  }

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

  find(host: string, path: readonly string[], method: string, passedOver?: Route[]): Route | undefined {
    const own = this.byHost.size > 0 ? this.byHost.get(hostName(host)) : undefined;
    return own?.find(path, method, passedOver) ?? this.anyHost.find(path, method, passedOver);
  }

  private trieOf(host: string): RouteTrie {
    if (host === '') return this.anyHost;
    const trie = this.byHost.get(host) ?? new RouteTrie(this.ignoresCase);
    this.byHost.set(host, trie);
    return trie;
  }
}

/** Returns the 405 for a path that has these routes. */
export function methodNotAllowed(routes: Route[], method: string): PlatformError {
  const allowed = new Set(routes.flatMap(({ methods }) => methods));
  if (allowed.has('GET')) allowed.add('HEAD');
  const allow = [...allowed].sort().join(', ');
  return new PlatformError('method_not_allowed', `This path takes ${allow}, not ${method}.`, { headers: { allow } });
}
