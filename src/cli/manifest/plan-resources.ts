// This file plans any kind that is written with one request, from what its row in the table of kinds says.
import type { RequestOptions } from '../../api/clients/http-client.js';
import type { JsonObject } from '../../api/json.js';
import { type Kind, KINDS, type View } from '../../api/resources/kinds.js';
import { differences, writableFields } from '../fields.js';
import { referencesOf, type Target } from '../references.js';
import { ifUnchanged } from '../server/retry.js';
import type { Path } from './document.js';
import { type Entry, expandReferences } from './manifest.js';
import { type Planner, type Step, versionLabel } from './planner.js';
import { withEnvFiles } from './variables.js';

export interface Planned<K extends Kind> {
  entry: Entry;
  desired: View<K>;
  step: Step;
  write: (query?: RequestOptions['query']) => Promise<unknown>;
}

async function storedUid(planner: Planner, pin: Target, at: Path): Promise<string | undefined> {
  if (planner.existing('function', pin))
    return planner.attempt(at, () => planner.api.fullUid('function', pin, pin.uid));
  planner.problem(at, `${pin.name} has no version "${pin.uid ?? ''}"; declare it under the function's "versions"`);
  return undefined;
}

async function planEntry<K extends Kind>(planner: Planner, kind: K, entry: Entry): Promise<Planned<K> | undefined> {
  const { api, namedVersions } = planner;
  const fields = expandReferences(kind, await withEnvFiles(planner, kind, entry));
  // A version that is yet to be written has a placeholder for its uid, and this map leads from that to its label.
  const unwritten = new Map<string | undefined, string>();
  for (const { target, id, written, path } of referencesOf(kind, { ...fields, metadata: entry.id })) {
    if (target !== 'function') continue;
    const at = [...entry.path, ...path];
    planner.requireResource(target, id, at);
    if (typeof id.uid !== 'string') continue;
    const version = namedVersions.get(versionLabel(id, id.uid));
    if (version?.isNew) unwritten.set(version.uid, versionLabel(id, id.uid));
    written.uid = version?.uid ?? (await storedUid(planner, id, at));
  }
  const desired = await planner.validate(kind, entry, fields);
  if (!desired) return undefined;

  const withUids = (uidOf: (label: string) => string | undefined): JsonObject => {
    const copy = structuredClone(desired);
    for (const { written } of referencesOf(kind, copy)) {
      const label = unwritten.get(written.uid);
      if (label) written.uid = uidOf(label);
    }
    return writableFields(kind, copy);
  };
  const current = planner.existing(kind, entry.id);
  // An apply in another namespace may be adding itself to a shared resource at this moment.
  const headers = KINDS[kind].isShared && ifUnchanged(current);
  const write: Planned<K>['write'] = (query) =>
    api.write(kind, current?.metadata, { query, headers, json: withUids((label) => namedVersions.get(label)?.uid) });
  const shown = withUids((label) => label);
  const changes = current && differences(writableFields(kind, current), shown);
  const action = changes ? (changes.length > 0 ? 'update' : 'keep') : 'create';
  const run = action === 'keep' ? undefined : () => write();
  return { entry, desired, write, step: { kind, id: entry.id, action, differences: changes, run } };
}

export async function planResources<K extends Kind>(
  planner: Planner,
  kind: K,
  entries = planner.manifest.entries[kind],
): Promise<Planned<K>[]> {
  const planned: (Planned<K> | undefined)[] = [];
  for (const entry of entries) planned.push(await planEntry(planner, kind, entry));
  return planned.filter((item) => item !== undefined);
}
