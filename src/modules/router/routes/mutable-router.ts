import { Injectable } from '@nestjs/common';
import { PlatformError } from '../../../api/errors.js';
import { DEFAULT_NAMESPACE, type IdKey, idKey, namespaceOf, type ResourceId } from '../../../api/resources/identity.js';
import { hostName, type RequestTarget } from './request-target.js';
import { methodNotAllowed, RouteTable } from './route-table.js';
import type { Route } from './route.js';
import { SideDoors } from './side-doors.js';

interface NamespaceRoutes {
  table: RouteTable;
  sideDoors: SideDoors;
}

/**
 * Holds the routes in force. A change is one short synchronous step, so no request ever sees half of it. A host leads
 * to one namespace's table and no further, so a route whose namespace is not known yet answers nowhere.
 */
@Injectable()
export class MutableRouter {
  private readonly routes = new Map<IdKey, Route>();
  private readonly namespaces = new Map<string, NamespaceRoutes>();
  /** Each host that a namespace lists has that namespace's name here. */
  private readonly owners = new Map<string, string>();

  get size(): number {
    return this.routes.size;
  }

  /** Returns the route that this one replaces. */
  set(id: ResourceId, route: Route | undefined): Route | undefined {
    const name = namespaceOf(id);
    const namespace = this.namespaces.get(name) ?? { table: new RouteTable(), sideDoors: new SideDoors() };
    const old = this.routes.get(idKey(id));
    for (const index of [namespace.table, namespace.sideDoors]) {
      if (old) index.remove(old);
      if (route) index.add(route);
    }
    if (route) this.routes.set(idKey(id), route);
    else this.routes.delete(idKey(id));
    if (namespace.table.empty) this.namespaces.delete(name);
    else this.namespaces.set(name, namespace);
    return old;
  }

  /** A listing may bring a host's new owner before its old one, so a namespace gives up only what it still has. */
  moveHosts(namespace: string, before: readonly string[] = [], after: readonly string[] = []): void {
    for (const host of before.map(hostName)) if (this.owners.get(host) === namespace) this.owners.delete(host);
    for (const host of after.map(hostName)) this.owners.set(host, namespace);
  }

  find({ host, segments }: RequestTarget, method: string): Route | undefined {
    return this.namespaceAt(host)?.table.find(host, segments, method);
  }

  /** Finds the route that a call takes, or throws the 404 or 405. */
  match(target: RequestTarget, method: string): Route {
    const { host, segments } = target;
    const namespace = this.namespaceAt(host);
    const route = namespace?.table.find(host, segments, method);
    if (route) {
      namespace?.sideDoors.check(route, target, method);
      return route;
    }
    const passedOver: Route[] = [];
    namespace?.table.find(host, segments, method, passedOver);
    if (passedOver.length > 0) throw methodNotAllowed(passedOver, method);
    throw new PlatformError('route_not_found', 'No route matches this request.');
  }

  /** Tells whether a request without credentials has a route, but would be refused because of some route's `auth`. */
  isShut(target: RequestTarget, method: string): boolean {
    const route = this.find(target, method);
    if (!route) return false;
    try {
      return this.match(target, method).trigger.auth !== undefined;
    } catch {
      return true;
    }
  }

  private namespaceAt(host: string): NamespaceRoutes | undefined {
    const owner = this.owners.size > 0 ? this.owners.get(hostName(host)) : undefined;
    return this.namespaces.get(owner ?? DEFAULT_NAMESPACE);
  }
}
