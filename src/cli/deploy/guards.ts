import { note, warn } from '../output/terminal.js';
import { leadsTo, targetsOf } from '../references.js';
import type { Route } from '../routes.js';

/** Tells whether a change gives an open route a guard, which then has to be in place before any new code is. */
export const closes = (before: Route | undefined, after: Route): boolean =>
  before !== undefined && !before.auth && after.auth !== undefined;

export const noteGuarded = ({ name }: { name: string }): void => note(`The route "${name}" is guarded from now on.`);

/** Returns a warning for each way in which writing a route lets more callers in. `others` are the namespace's routes. */
export function guardWarnings(before: Route | undefined, after: Route, others: Route[]): string[] {
  const route = `the route "${after.metadata.name}"`;
  const unlimited = before?.rateLimit && !after.rateLimit ? [`${route} loses its rate limit.`] : [];
  if (after.auth) return unlimited;
  if (before?.auth) return [`${route} loses its guard, so anyone can call ${after.urlpattern}.`, ...unlimited];
  const exposed = targetsOf('httptrigger', after).flatMap((target) => {
    const isKnown = before?.urlpattern === after.urlpattern && leadsTo(before, target);
    const guarded = isKnown ? undefined : others.find((other) => other.auth && leadsTo(other, target));
    if (!guarded) return [];
    return `${route} lets anyone call ${target.name} at ${after.urlpattern}, although its route "${guarded.metadata.name}" is guarded.`;
  });
  return [...new Set(exposed), ...unlimited];
}

export function warnOfOpening(before: Route | undefined, after: Route, others: Route[]): void {
  for (const text of guardWarnings(before, after, others)) warn(text);
}
