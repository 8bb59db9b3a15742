import type { Constraint } from '../../../api/routing/constraint.js';
import type { Pattern, Segment } from '../../../api/routing/pattern.js';

export interface Routable {
  name: string;
  pattern: Pattern;
  /** Empty for any. */
  methods: readonly string[];
}

/** Routes by path. Adding or removing one costs as much as its pattern is long, however many others there are. */
export class RouteTrie<R extends Routable> {
  /** Those whose pattern ends here, by name, so that no tie depends on the order of arrival. */
  private routes: R[] = [];
  private literals: Map<string, RouteTrie<R>> | undefined;
  /** In the order of their text. */
  private constrained: { constraint: Constraint; node: RouteTrie<R> }[] = [];
  private plain: RouteTrie<R> | undefined;
  private rest: RouteTrie<R> | undefined;

  get empty(): boolean {
    return this.routes.length + this.constrained.length === 0 && !this.literals?.size && !this.plain && !this.rest;
  }

  add(route: R, depth = 0): void {
    const segment = route.pattern.segments[depth];
    if (segment) (this.child(segment) ?? this.attach(segment)).add(route, depth + 1);
    else this.routes = [...this.routes, route].sort((a, b) => (a.name < b.name ? -1 : 1));
  }

  remove(route: R, depth = 0): void {
    const segment = route.pattern.segments[depth];
    if (!segment) {
      this.routes = this.routes.filter((other) => other !== route);
      return;
    }
    const child = this.child(segment);
    child?.remove(route, depth + 1);
    if (child?.empty) this.detach(segment);
  }

  /** The best route for a path and method. Without one, `allowed` gets the methods that the path does have. */
  find(path: readonly string[], method: string, allowed?: Set<string>, depth = 0): R | undefined {
    const value = path[depth];
    if (value === undefined) return this.pick(method, allowed) ?? this.rest?.pick(method, allowed);

    let found = this.literals?.get(value)?.find(path, method, allowed, depth + 1);
    if (found) return found;
    if (value !== '') {
      for (const { constraint, node } of this.constrained) {
        if (constraint.test(value)) found = node.find(path, method, allowed, depth + 1);
        if (found) return found;
      }
      found = this.plain?.find(path, method, allowed, depth + 1);
    }
    return found ?? this.rest?.pick(method, allowed);
  }

  private pick(method: string, allowed: Set<string> | undefined): R | undefined {
    let fallback: R | undefined;
    for (const route of this.routes) {
      const { methods } = route;
      if (methods.includes(method)) return route;
      if (methods.length === 0 || (method === 'HEAD' && methods.includes('GET'))) fallback ??= route;
      else if (allowed) for (const other of methods) allowed.add(other);
    }
    return fallback;
  }

  private child(segment: Segment): RouteTrie<R> | undefined {
    if (segment.type === 'literal') return this.literals?.get(segment.text);
    if (segment.type !== 'constrained') return this[segment.type];
    return this.constrained.find(({ constraint }) => constraint.source === segment.constraint.source)?.node;
  }

  private attach(segment: Segment): RouteTrie<R> {
    const node = new RouteTrie<R>();
    if (segment.type === 'literal') (this.literals ??= new Map()).set(segment.text, node);
    else if (segment.type !== 'constrained') this[segment.type] = node;
    else {
      this.constrained.push({ constraint: segment.constraint, node });
      this.constrained.sort((a, b) => (a.constraint.source < b.constraint.source ? -1 : 1));
    }
    return node;
  }

  private detach(segment: Segment): void {
    if (segment.type === 'literal') this.literals?.delete(segment.text);
    else if (segment.type !== 'constrained') this[segment.type] = undefined;
    else
      this.constrained = this.constrained.filter(({ constraint }) => constraint.source !== segment.constraint.source);
  }
}
