import { randomBytes } from 'node:crypto';
import { DEFAULT_NAMESPACE, idKey, installationId, type ResourceId } from '../../api/resources/identity.js';
import { closes, guardWarnings } from '../deploy/guards.js';
import { writableFields } from '../fields.js';
import { conflict } from '../routes.js';
import { STAND_IN_LABEL } from './manifest.js';
import { type Planned, planResources } from './plan-resources.js';
import type { Planner, Step } from './planner.js';

type Move = Planned<'httptrigger'>;

/**
 * Orders the changes so that a URL which passes from one route to another is served all the while. A route takes a URL
 * beside the one that has it, and that one leaves afterwards. Where routes swap, none can go first, so a copy of one
 * stands in at its old URL. Pruned routes are deleted after all of these steps.
 */
function inSeamlessOrder({ api, state, manifest }: Planner, planned: Move[]): Step[] {
  const steps = planned.map(({ step }) => step).filter(({ run }) => !run);
  let waiting = planned.filter(({ step }) => step.run);
  const serving = new Map(state.httptrigger.map((route) => [idKey(route.metadata), route]));
  const blocksAnother = (move: Move): boolean => {
    const old = serving.get(idKey(move.step.id));
    return old !== undefined && waiting.some((other) => other !== move && conflict(old, other.desired));
  };
  const standIns: ResourceId[] = [];

  for (;;) {
    const move = waiting.find((one) => !blocksAnother(one)) ?? waiting[0];
    if (!move) return steps;
    const { id } = move.step;
    const old = serving.get(idKey(id));
    const standIn = blocksAnother(move) && {
      ...id,
      name: `${id.name.slice(0, 48)}-moving-${randomBytes(3).toString('hex')}`,
    };
    serving.delete(idKey(id));
    if (old && standIn) serving.set(idKey(standIn), old);
    const overlap = [...serving.values()].some((route) => conflict(route, move.desired));
    waiting = waiting.filter((other) => other !== move);
    const isLast = waiting.length === 0;
    const run = async (): Promise<void> => {
      if (old && standIn) {
        const metadata = { ...standIn, labels: { [STAND_IN_LABEL]: manifest.project } };
        const json = { ...writableFields('httptrigger', old), metadata };
        await api.write('httptrigger', undefined, { query: { overlap: true }, json });
        standIns.push(standIn);
      }
      await move.write({ overlap: overlap || undefined });
      if (isLast) for (const done of standIns) await api.delete('httptrigger', done);
    };
    steps.push({ ...move.step, run });
  }
}

/** The server would refuse such a route only after the functions have been changed. */
async function checkHosts(planner: Planner, planned: Move[]): Promise<void> {
  const { namespace } = planner.api;
  if (namespace === DEFAULT_NAMESPACE) return;
  const { hosts = [] } = await planner.api.get('namespace', installationId(namespace));
  for (const { entry, desired } of planned) {
    if (desired.host === undefined || hosts.includes(desired.host.toLowerCase())) continue;
    const advice = `leave it out to answer on ${hosts.join(', ') || 'all that it gets'}`;
    planner.problem([...entry.path, 'host'], `is not a host of the namespace ${namespace}; ${advice}`);
  }
}

/** Guards an open route before any function is changed, so that new code never answers on it unguarded. */
function guardEarly(planner: Planner, { step, desired }: Move): void {
  if (!closes(planner.existing('httptrigger', step.id), desired)) return;
  step.runFirst = () => planner.api.patch('httptrigger', step.id, { auth: desired.auth });
}

export async function planRoutes(planner: Planner): Promise<Step[]> {
  const planned = await planResources(planner, 'httptrigger');
  const taken = planner.untouched('httptrigger');
  const all = [...planner.state.httptrigger, ...planned.map(({ desired }) => desired)];
  await checkHosts(planner, planned);
  for (const { entry, desired, step } of planned) {
    const before = planner.existing('httptrigger', entry.id);
    step.warnings = guardWarnings(before, desired, all);
    const other = taken.find((route) => conflict(route, desired));
    if (other) {
      const advice = planner.orphans('httptrigger').includes(other) ? ', which --prune would delete' : '';
      planner.problem([...entry.path, 'urlpattern'], `is taken by the route "${other.metadata.name}"${advice}`);
    }
    taken.push(desired);
  }
  for (const move of planned) guardEarly(planner, move);
  return inSeamlessOrder(planner, planned);
}
