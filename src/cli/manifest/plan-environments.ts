// Environments belong to the installation, so a file that is applied to one namespace must leave the others theirs.
import { ALL_NAMESPACES, includesNamespace, isOpenTo, type ResourceId } from '../../api/resources/identity.js';
import type { View } from '../../api/resources/kinds.js';
import { deleteEndedCanaries } from '../deploy/canary.js';
import { note } from '../output/terminal.js';
import { suggest } from '../output/suggest.js';
import { ifUnchanged } from '../server/retry.js';
import type { Entry } from './manifest.js';
import { planResources } from './plan-resources.js';
import type { Planner, Step } from './planner.js';
import { withEnvFiles } from './variables.js';

/** An entry without `namespaces` serves this namespace, and every one that it already did. */
function withNamespaces(planner: Planner, entry: Entry): Entry {
  const { namespace } = planner.api;
  const served = planner.existing('environment', entry.id)?.namespaces ?? [];
  const namespaces = includesNamespace(served, namespace) ? served : [...served, namespace];
  return { ...entry, fields: { namespaces, ...entry.fields } };
}

/** Only an admin sees all of an environment, so the server does the comparing. */
async function acceptAsDescribed(planner: Planner, entry: Entry): Promise<Step> {
  const { api } = planner;
  const { id, path } = entry;
  const stored = planner.existing('environment', id);
  const advice = `an admin has to run ${suggest('apply')} with this file first`;
  if (stored && isOpenTo(stored, api.namespace)) {
    const { labels, ...fields } = await withEnvFiles(planner, 'environment', entry);
    const request = { method: 'POST', json: { ...fields, metadata: { ...id, labels } } };
    const compare = () => api.json<{ same: boolean }>(api.path('environment', id, 'compare'), request);
    const answer = await planner.attempt(path, compare);
    if (answer?.same === false) planner.problem(path, `differs from the one on the server; ${advice}`);
  } else {
    planner.problem(path, `does not exist, or does not serve the namespace ${api.namespace}; ${advice}`);
  }
  return { kind: 'environment', id, action: 'keep' };
}

export async function planEnvironments(planner: Planner): Promise<Step[]> {
  const entries = planner.manifest.entries.environment;
  if (!planner.isAdmin) return Promise.all(entries.map((entry) => acceptAsDescribed(planner, entry)));
  const complete = entries.map((entry) => withNamespaces(planner, entry));
  return (await planResources(planner, 'environment', complete)).map(({ step }) => step);
}

async function isUsedElsewhere({ api }: Planner, id: ResourceId): Promise<boolean> {
  const { items } = await api.list('function', { namespace: ALL_NAMESPACES });
  return items.some(
    ({ metadata, environment }) => environment.name === id.name && metadata.namespace !== api.namespace,
  );
}

/** Pruning takes only this namespace out of an environment that others have too, and so the last one deletes it. */
export async function pruneEnvironment(planner: Planner, stored: View<'environment'>, deletion: Step): Promise<Step> {
  const { api } = planner;
  const { metadata: id, namespaces: before } = stored;
  const step = { kind: 'environment', id } as const;
  if (before.includes(ALL_NAMESPACES)) {
    if (!(await isUsedElsewhere(planner, id))) return deletion;
    note(`The environment "${id.name}" is no longer in the file, but stays, since another namespace uses it.`);
    return { ...step, action: 'keep' };
  }
  const after = before.filter((name) => name !== api.namespace);
  if (after.length === 0) return deletion;
  const run = async (): Promise<void> => {
    await deleteEndedCanaries(api, 'environment', id);
    await api.patch('environment', id, { namespaces: after }, { headers: ifUnchanged(stored) });
  };
  return { ...step, action: 'update', differences: [{ field: 'namespaces', before, after }], run };
}
