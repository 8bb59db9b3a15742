import { randomUUID } from 'node:crypto';
import type { JsonObject } from '../../api/json.js';
import { inNamespaceOf, type ResourceId } from '../../api/resources/identity.js';
import type { View } from '../../api/resources/kinds.js';
import { Failure } from '../failure.js';
import { inPlace } from '../kinds.js';
import { count, shortUid } from '../output/format.js';
import { suggest } from '../output/suggest.js';
import { note, say, showStatus } from '../output/terminal.js';
import { sameId } from '../references.js';
import type { Api } from '../server/api.js';
import { poll } from '../server/retry.js';

type Canary = View<'canary'>;

export const isUnderWay = ({ status }: Canary): boolean => status.state === 'waiting' || status.state === 'running';

/** A function's canary has the same id as the function. */
function canaryOf(id: ResourceId, uid: string, settings: JsonObject): JsonObject {
  return { ...settings, metadata: id, function: { name: id.name, uid } };
}

export const validateCanary = (api: Api, id: ResourceId, settings: JsonObject): Promise<Canary> =>
  api.validate('canary', canaryOf(id, randomUUID(), settings));

/** Refuses, before a version is written for it, a canary that could not start. */
export async function checkCanary(api: Api, id: ResourceId, settings: JsonObject): Promise<void> {
  await validateCanary(api, id, settings);
  const active = (await api.all('canary')).filter(isUnderWay);
  const other = active.find((canary) => canary.function.name === id.name || sameId(canary.metadata, id));
  if (!other) return;
  const command = (verb: string): string => suggest(`canary ${verb} ${other.metadata.name}`);
  throw new Failure('conflict', `A canary of ${other.function.name} is under way.`, {
    hint: `Wait for it with ${command('follow')}, or stop it with ${command('delete')}.`,
  });
}

/** Starts a canary, which takes the place of a finished one. */
export async function startCanary(api: Api, id: ResourceId, uid: string, settings: JsonObject): Promise<void> {
  const earlier = await api.find('canary', id);
  if (earlier && !isUnderWay(earlier)) await api.delete('canary', id);
  await api.write('canary', undefined, { json: canaryOf(id, uid, settings) });
}

/** A canary that has ended still holds its version, and with it the function and that version's environment. */
export async function deleteEndedCanaries(api: Api, kind: 'function' | 'environment', id: ResourceId): Promise<void> {
  for (const canary of await api.all('canary')) {
    if (isUnderWay(canary)) continue;
    const pin = inNamespaceOf(canary.metadata, canary.function);
    const held = kind === 'function' ? pin : (await api.find('function', pin, pin.uid))?.environment;
    if (held?.name === id.name) await api.delete('canary', canary.metadata);
  }
}

/** Shows each step until the canary ends, and fails if it was rolled back. */
export async function followCanary(api: Api, id: ResourceId): Promise<void> {
  let shownWeight: number | undefined;
  const ended = await poll(async () => {
    const canary = await api.get('canary', id);
    if (!isUnderWay(canary)) return canary;
    const { state, weight, calls, errors } = canary.status;
    if (state === 'waiting') return undefined;
    if (shownWeight === undefined) {
      note(`Each step needs ${count(canary.minCalls, 'call')}. After Ctrl-C the canary goes on at the server.`, 'dim');
    }
    if (weight !== shownWeight) note(`  ${weight}% of calls go to ${shortUid(canary.function.uid)}`);
    shownWeight = weight;
    showStatus(`  ${count(calls, 'call')}, ${count(errors, 'error')}`);
    return undefined;
  });
  const version = `${ended.function.name}${inPlace(id)} (version ${shortUid(ended.function.uid)})`;
  if (ended.status.state === 'promoted') {
    say(`Promoted ${version}`, 'green');
    return;
  }
  throw new Failure('functionFailed', `The canary of ${version} was rolled back.`, {
    details: ended.status.reason?.split('\n'),
    hint: `The earlier version has all calls again. ${suggest(`function logs ${ended.function.name}`)} may tell why.`,
  });
}
