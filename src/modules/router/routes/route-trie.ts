import type { Constraint } from '../../../api/routing/constraint.js';
import type { Segment } from '../../../api/routing/pattern.js';
import type { Route } from './route.js';

/** Finds routes by path. Adding or removing one costs as much as its pattern is long, however many others there are. */
export class RouteTrie {
  /** The routes whose pattern ends here are sorted by key, so that no tie depends on the order of arrival. */
  private routes: Route[] = [];
  private literals: Map<string, RouteTrie> | undefined;
  /** Constraints are tried in the order of their text. */
  private constrained: { constraint: Constraint; node: RouteTrie }[] = [];
  private plain: RouteTrie | undefined;
  private rest: RouteTrie | undefined;

  constructor(private readonly ignoresCase = false) {}

  get empty(): boolean {
    return this.routes.length + this.constrained.length === 0 && !this.literals?.size && !this.plain && !this.rest;
  }

  add(route: Route, depth = 0): void {
    const segment = route.pattern.segments[depth];
    if (segment) (this.child(segment) ?? this.attach(segment)).add(route, depth + 1);
    else this.routes = [...this.routes, route].sort((a, b) => (a.key < b.key ? -1 : 1));
  }

  remove(route: Route, depth = 0): void {
    const segment = route.pattern.segments[depth];
    if (!segment) {
      this.routes = this.routes.filter((other) => other !== route);
      return;
    }
    const child = this.child(segment);
    child?.remove(route, depth + 1);
    if (child?.empty) this.detach(segment);
  }

  /** Returns the best route for a path and method. `passedOver` gets the better ones that lack the method. */
  find(path: readonly string[], method: string, passedOver?: Route[], depth = 0): Route | undefined {
    const value = path[depth];
    if (value === undefined) return this.pick(method, passedOver) ?? this.rest?.pick(method, passedOver);

    let found = this.literals?.get(this.fold(value))?.find(path, method, passedOver, depth + 1);
    if (found) return found;
    if (value !== '') {
      for (const { constraint, node } of this.constrained) {
        if (constraint.test(value)) found = node.find(path, method, passedOver, depth + 1);
        if (found) return found;
      }
      found = this.plain?.find(path, method, passedOver, depth + 1);
    }
    return found ?? this.rest?.pick(method, passedOver);
  }

  private pick(method: string, passedOver: Route[] | undefined): Route | undefined {
    let fallback: Route | undefined;
    for (const route of this.routes) {
      const { methods } = route;
      if (methods.includes(method)) return route;
      // A route that lists no methods takes any.
      if (methods.length === 0 || (method === 'HEAD' && methods.includes('GET'))) fallback ??= route;
      else passedOver?.push(route);
    }
    return fallback;
  }

  private fold(text: string): string {
    return this.ignoresCase ? text.toLowerCase() : text;
  }

  private child(segment: Segment): RouteTrie | undefined {
    if (segment.type === 'literal') return this.literals?.get(this.fold(segment.text));
    if (segment.type !== 'constrained') return this[segment.type];
    return this.constrained.find(({ constraint }) => constraint.source === segment.constraint.source)?.node;
  }

  private attach(segment: Segment): RouteTrie {
    const node = new RouteTrie(this.ignoresCase);
    if (segment.type === 'literal') (this.literals ??= new Map()).set(this.fold(segment.text), node);
    else if (segment.type !== 'constrained') this[segment.type] = node;
    else {
      this.constrained.push({ constraint: segment.constraint, node });
      this.constrained.sort((a, b) => (a.constraint.source < b.constraint.source ? -1 : 1));
    }
    return node;
  }

  private detach(segment: Segment): void {
    if (segment.type === 'literal') this.literals?.delete(this.fold(segment.text));
    else if (segment.type !== 'constrained') this[segment.type] = undefined;
    else
      this.constrained = this.constrained.filter(({ constraint }) => constraint.source !== segment.constraint.source);
  }
}
