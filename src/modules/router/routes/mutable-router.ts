import { Injectable } from '@nestjs/common';
import { PlatformError } from '../../../api/errors.js';
import { DEFAULT_NAMESPACE, type IdKey, idKey, namespaceOf, type ResourceId } from '../../../api/resources/identity.js';
import { hostName, type RequestTarget } from './request-target.js';
import { RouteTable } from './route-table.js';
import type { Route } from './route.js';

/**
 * Holds the routes in force. A change is one short synchronous step, so no request ever sees half of it. A host leads
 * to one namespace's table and no further, so a route whose namespace is not known yet answers nowhere.
 */
@Injectable()
export class MutableRouter {
  private readonly routes = new Map<IdKey, Route>();
  private readonly tables = new Map<string, RouteTable>();
  /** Each host that a namespace lists has that namespace's name here. */
  private readonly owners = new Map<string, string>();

  get size(): number {
    return this.routes.size;
  }

  set(id: ResourceId, route: Route | undefined): void {
    const namespace = namespaceOf(id);
    const table = this.tables.get(namespace) ?? new RouteTable();
    const old = this.routes.get(idKey(id));
    if (old) table.remove(old);
    if (route) table.add(route);
    if (route) this.routes.set(idKey(id), route);
    else this.routes.delete(idKey(id));
    if (table.empty) this.tables.delete(namespace);
    else this.tables.set(namespace, table);
  }

  /** A listing may bring a host's new owner before its old one, so a namespace gives up only what it still has. */
  moveHosts(namespace: string, before: readonly string[] = [], after: readonly string[] = []): void {
    for (const host of before.map(hostName)) if (this.owners.get(host) === namespace) this.owners.delete(host);
    for (const host of after.map(hostName)) this.owners.set(host, namespace);
  }

  find({ host, segments }: RequestTarget, method: string, allowed?: Set<string>): Route | undefined {
    const owner = this.owners.size > 0 ? this.owners.get(hostName(host)) : undefined;
    return this.tables.get(owner ?? DEFAULT_NAMESPACE)?.find(host, segments, method, allowed);
  }

  /** Finds a route as `find` does, but throws the 404 or 405 if there is none. */
  match(target: RequestTarget, method: string): Route {
    const route = this.find(target, method);
    if (route) return route;
    const allowed = new Set<string>();
    this.find(target, method, allowed);
    if (allowed.size === 0) throw new PlatformError('route_not_found', 'No route matches this request.');
    if (allowed.has('GET')) allowed.add('HEAD');
    const allow = [...allowed].sort().join(', ');
    throw new PlatformError('method_not_allowed', `This path takes ${allow}, not ${method}.`, { headers: { allow } });
  }
}
