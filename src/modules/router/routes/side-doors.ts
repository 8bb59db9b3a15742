import { posix } from 'node:path';
import { PlatformError } from '../../../api/errors.js';
import { decodeSegment, queryStart, type RequestTarget } from './request-target.js';
import { methodNotAllowed, RouteTable } from './route-table.js';
import type { Route } from './route.js';

/** Frameworks differ on what a path means if it holds one of these. */
const AMBIGUOUS = /[%\\;#]|\/\//;
const MAX_DECODINGS = 3;

const isGuarded = ({ trigger }: Route): boolean => trigger.auth !== undefined || trigger.rateLimit !== undefined;

/**
 * Keeps a wide route, such as `/*`, from being a way around the guards of a narrower route to the same function. The
 * function's framework may well take `/ADMIN`, `//admin` or `/x/..%2Fadmin` for the guarded `/admin`.
 */
export class SideDoors {
  private readonly routesOf = new Map<string, Set<Route>>();
  /** A function's tables are made when they are first needed. One tells case apart, and one does not. */
  private readonly tables = new Map<string, RouteTable[]>();
  private guarded = 0;

  add(route: Route): void {
    if (isGuarded(route)) this.guarded++;
    for (const name of route.functions) {
      this.routesOf.set(name, (this.routesOf.get(name) ?? new Set()).add(route));
      this.tables.delete(name);
    }
  }

  remove(route: Route): void {
    if (isGuarded(route)) this.guarded--;
    for (const name of route.functions) {
      const routes = this.routesOf.get(name);
      if (routes?.delete(route) && routes.size === 0) this.routesOf.delete(name);
      this.tables.delete(name);
    }
  }

  /** Throws if a request that has matched a route is one for which its function has another route with guards. */
  check(route: Route, target: RequestTarget, method: string): void {
    if (this.guarded === 0) return;
    for (const name of route.functions) {
      for (const table of this.tablesOf(name)) {
        checkReading(table, route, target.host, target.segments, method);
        const path = target.url.slice(0, queryStart(target.url));
        if (!AMBIGUOUS.test(path)) continue;
        for (const segments of otherReadings(path)) checkReading(table, route, target.host, segments, method);
      }
    }
  }

  private tablesOf(name: string): RouteTable[] {
    let tables = this.tables.get(name);
    if (!tables) {
      const routes = [...(this.routesOf.get(name) ?? [])];
      tables =
        routes.length > 1 && routes.some(isGuarded) ? [new RouteTable(), new RouteTable({ ignoresCase: true })] : [];
      for (const table of tables) for (const route of routes) table.add(route);
      this.tables.set(name, tables);
    }
    return tables;
  }
}

function checkReading(table: RouteTable, taken: Route, host: string, segments: string[], method: string): void {
  const passedOver: Route[] = [];
  const meant = table.find(host, segments, method, passedOver);
  if (meant && meant !== taken && (lacksAuth(taken, meant) || lacksLimit(taken, meant)) && !differsInCase(taken, meant))
    throw new PlatformError('route_not_found', 'No route matches this spelling of the path.');
  // Only a route that lists a method opens it on a path that a narrower route guards for other methods.
  if (meant?.methods.length) return;
  for (const other of passedOver) if (lacksAuth(taken, other)) throw methodNotAllowed(passedOver, method);
}

/** A limit on a whole app is not escaped by a call that has a narrower route's limit. */
const lacksLimit = (taken: Route, { trigger, pattern }: Route): boolean =>
  trigger.rateLimit !== undefined && (!taken.trigger.rateLimit || pattern.segments.at(-1)?.type !== 'rest');

const lacksAuth = (taken: Route, { trigger: { auth } }: Route): boolean =>
  auth !== undefined && JSON.stringify(auth) !== JSON.stringify(taken.trigger.auth);

/** Whoever has written both `/a` and `/A` has an app that tells them apart. */
const differsInCase = ({ trigger: one }: Route, { trigger: other }: Route): boolean =>
  one.urlpattern !== other.urlpattern && one.urlpattern.toLowerCase() === other.urlpattern.toLowerCase();

/** Returns the segments that a lenient framework might see, with and without resolving dots. */
function otherReadings(raw: string): string[][] {
  const paths = new Set<string>();
  let path = raw.replace(/#.*/, '');
  for (let round = 0; round <= MAX_DECODINGS; round++, path = decodeSegment(path)) {
    const slashed = path.replaceAll('\\', '/');
    // To a URL parser, `//x/admin` is a host and a path.
    for (const reading of [path, slashed.replace(/;[^/]*/g, ''), slashed.replace(/^\/{2,}[^/]*/, '/')])
      paths.add(reading).add(posix.normalize(reading));
  }
  return [...paths].map((reading) => reading.split('/').filter(Boolean).map(decodeSegment));
}
