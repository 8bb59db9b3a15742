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
  /** No pattern has had more segments than this. */
  private depth = 0;

  add(route: Route): void {
    if (isGuarded(route)) this.guarded++;
    this.depth = Math.max(this.depth, route.pattern.segments.length);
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
    let readings: string[][] | undefined;
    for (const name of route.functions) {
      for (const table of this.tablesOf(name)) {
        readings ??= readingsOf(target, this.depth + 1);
        for (const segments of readings) checkReading(table, route, target.host, segments, method);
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

/**
 * Returns a path's segments, and those that a lenient framework might see, with and without resolving dots. A stranger
 * chooses the path, so only the `count` segments that can decide a match are worked out.
 */
function readingsOf({ url, segments }: RequestTarget, count: number): string[][] {
  const raw = url.slice(0, queryStart(url));
  if (!AMBIGUOUS.test(raw)) return [segments];
  const paths = new Set<string>();
  let path = raw.replace(/#.*/, '');
  for (let round = 0; round <= MAX_DECODINGS; round++) {
    if (round > 0) path = decodeSegment(path);
    const slashed = path.replaceAll('\\', '/');
    // To a URL parser, `//x/admin` is a host and a path.
    paths
      .add(path)
      .add(slashed.replace(/;[^/]*/g, ''))
      .add(slashed.replace(/^\/{2,}[^/]*/, '/'));
  }
  const starts = [...paths].flatMap((reading) => {
    const parts = reading.split('/').filter(Boolean);
    return [parts, withoutDots(parts)].map((all) => all.slice(0, count).join('/'));
  });
  return [segments, ...[...new Set(starts)].map((start) => start.split('/').filter(Boolean).map(decodeSegment))];
}

function withoutDots(parts: string[]): string[] {
  const kept: string[] = [];
  for (const part of parts) {
    if (part === '..') kept.pop();
    else if (part !== '.') kept.push(part);
  }
  return kept;
}
