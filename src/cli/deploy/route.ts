import { type JsonObject, mergePatch } from '../../api/json.js';
import type { ResourceId } from '../../api/resources/identity.js';
import { badInput, Failure } from '../failure.js';
import { differences, writableFields } from '../fields.js';
import { suggest } from '../output/suggest.js';
import { note, say, warn } from '../output/terminal.js';
import { describeTarget, leadsTo, sameId, targetsOf } from '../references.js';
import { conflict, describeUrl, generatedName, type Route, samePlace } from '../routes.js';
import type { Api } from '../server/api.js';
import { closes, noteGuarded, warnOfOpening } from './guards.js';

/** Finds the route that a deploy changes: the function's one at that URL, or else the one with its name. */
function ownRoute(routes: Route[], id: ResourceId, asked: Route | undefined): Route | undefined {
  const own = routes.filter((route) => leadsTo(route, id));
  const there = asked ? own.filter((route) => samePlace({ ...route, host: asked.host && route.host }, asked)) : [];
  const named = (route: Route): boolean => sameId(route.metadata, id);
  const overlapping = there.find((route) => asked && conflict(route, asked));
  return overlapping ?? own.find(named) ?? (!asked && own.length === 1 ? own[0] : undefined);
}

/** Returns a route at the address that a patch names. The rest of a patch may be valid only on top of a stored route. */
export const addressOf = (id: ResourceId, { urlpattern, host, methods }: JsonObject): JsonObject =>
  mergePatch({ metadata: id, function: { name: id.name } }, { urlpattern, host, methods });

interface RoutePlan {
  /** This goes before new code, so that the code never answers on a route that is about to be guarded. */
  guard: () => Promise<unknown>;
  write: () => Promise<unknown>;
}

const nothing = (): Promise<void> => Promise.resolve();

/** Checks a change to a function's route before the function is touched, and returns the steps that make it. */
export async function planRoute(api: Api, id: ResourceId, patch: JsonObject): Promise<RoutePlan> {
  if (Object.keys(patch).length === 0) return { guard: nothing, write: nothing };
  const routes = await api.all('httptrigger');
  const fresh = mergePatch({ metadata: id, function: { name: id.name } }, patch);
  const asked = patch.urlpattern ? await api.validate('httptrigger', addressOf(id, patch)) : undefined;
  const current = ownRoute(routes, id, asked);
  if (!current && !asked)
    throw badInput(`It is not clear which route of ${id.name} is meant.`, 'Add --url or --prefix.');
  if (asked && routes.some(({ metadata }) => sameId(metadata, id)))
    fresh.metadata = { ...id, name: generatedName(id.name, asked) };

  const stored = current && writableFields('httptrigger', current);
  const desired = await api.validate('httptrigger', stored ? mergePatch(stored, patch) : fresh);
  const taken = routes.find((route) => route !== current && conflict(route, desired));
  if (taken) {
    const targets = targetsOf('httptrigger', taken).map(describeTarget).join(', ');
    const holder = `the route "${taken.metadata.name}", which leads to ${targets}`;
    throw new Failure('conflict', `${desired.urlpattern} is taken by ${holder}.`, {
      hint: `Choose another URL, or free this one with ${suggest(`route delete ${taken.metadata.name}`)}.`,
    });
  }
  const json = writableFields('httptrigger', desired);
  if (stored && differences(stored, json).length === 0) return { guard: nothing, write: nothing };
  for (const secret of targetsOf('httptrigger', desired, 'secret')) {
    if (await api.find('secret', secret)) continue;
    const create = suggest(`secret create ${secret.name} --from-literal CALLER=KEY`);
    throw badInput(`--api-keys: there is no secret "${secret.name}".`, `Make it with ${create}.`);
  }
  const guard = async (): Promise<void> => {
    await api.patch('httptrigger', desired.metadata, { auth: desired.auth });
    noteGuarded(desired.metadata);
  };
  const write = async (): Promise<void> => {
    // A build takes a while, and a patch leaves alone a guard that someone has added meanwhile.
    await (current ? api.patch('httptrigger', current.metadata, patch) : api.write('httptrigger', undefined, { json }));
    warnOfOpening(current, desired, routes);
  };
  return { guard: closes(current, desired) ? guard : nothing, write };
}

/** Runs a write of one route, and then shows its URL and any guard that it lacks. */
export async function changeRoute(api: Api, id: ResourceId, write: () => Promise<unknown>): Promise<void> {
  const routes = await api.all('httptrigger');
  await write();
  const [base, after] = await Promise.all([api.publicUrl(), api.get('httptrigger', id)]);
  say(describeUrl(base, after));
  const before = routes.find(({ metadata }) => sameId(metadata, id));
  warnOfOpening(before, after, routes);
}

export async function printRouteUrls(api: Api, ids: ResourceId[]): Promise<void> {
  const base = await api.publicUrl();
  for (const id of ids) say(describeUrl(base, await api.get('httptrigger', id)));
}

export async function printFunctionUrls(api: Api, id: ResourceId): Promise<void> {
  const [base, all] = await Promise.all([api.publicUrl(), api.all('httptrigger')]);
  const routes = all.filter((route) => leadsTo(route, id));
  if (routes.length === 0)
    note(`It has no route. Call it with ${suggest(`function test ${id.name}`)}, or add --url /${id.name}.`);
  for (const route of routes) {
    say(describeUrl(base, route));
    if (targetsOf('httptrigger', route).every((target) => !sameId(target, id) || target.uid)) {
      warn(`the route "${route.metadata.name}" is pinned to a version, so deploys do not change what it serves.`);
    }
  }
}
