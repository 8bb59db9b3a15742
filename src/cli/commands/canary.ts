import { type Command, Option } from 'commander';
import { badInput } from '../failure.js';
import { canaryOptions, canarySettingsOf } from '../flags/canary-flags.js';
import { inPlace } from '../kinds.js';
import { shortUid } from '../output/format.js';
import { say } from '../output/terminal.js';
import { describeTarget } from '../references.js';
import { addGetListDelete } from './resource.js';
import { ResourceCommand } from './resource-command.js';

export function defineCanary(group: Command): void {
  const options = [new Option('--uid <uid>', 'the version'), ...canaryOptions()];
  const description = 'start a canary for a stored version of the named function';
  new ResourceCommand(group, 'create', description, options).run(async (api, id, command) => {
    const { uid: prefix, wait } = command.opts<{ uid?: string; wait: boolean }>();
    const uid = await api.fullUid('function', id, prefix);
    if (!uid) throw badInput('A version is needed.', 'Add --uid, or use "fission deploy --canary" for new code.');
    const { checkCanary, followCanary, startCanary } = await import('../deploy/canary.js');
    await checkCanary(api, id, canarySettingsOf(command));
    await startCanary(api, id, uid, canarySettingsOf(command));
    say(`Started a canary of ${id.name}${inPlace(id)} (version ${shortUid(uid)})`);
    if (wait) await followCanary(api, id);
  });
  new ResourceCommand(group, 'follow', 'show its steps until it ends').run(async (api, id) =>
    (await import('../deploy/canary.js')).followCanary(api, id),
  );
  addGetListDelete(group, 'canary', {
    FUNCTION: (row) => describeTarget(row.function),
    STATE: (row) => row.status.state,
    SHARE: ({ status }) => (status.state === 'running' ? `${status.weight}%` : undefined),
    CALLS: (row) => row.status.calls,
    ERRORS: (row) => row.status.errors,
    REASON: (row) => row.status.reason,
  }).description('stop a canary, or forget a finished one');
}
