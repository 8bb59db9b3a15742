import type { Command, Option } from 'commander';
import { DEFAULT_NAMESPACE, type ResourceId } from '../../api/resources/identity.js';
import type { View } from '../../api/resources/kinds.js';
import { labelOption, unsetOption } from '../flags/common.js';
import { field, patchOf } from '../flags/field-option.js';
import { list, wholeNumber } from '../flags/parsers.js';
import type { Columns } from '../output/print.js';
import { say } from '../output/terminal.js';
import type { Api } from '../server/api.js';
import { addGetListDelete, addVersionsRollback, createResource, updateResource } from './resource.js';
import { ResourceCommand } from './resource-command.js';

const COLUMNS: Columns<View<'namespace'>> = {
  HOSTS: ({ metadata, hosts = [] }) =>
    [...hosts, ...(metadata.name === DEFAULT_NAMESPACE ? ['(all others)'] : [])].join(','),
  'MAX FUNCTIONS': (row) => row.quota?.functions,
  'MAX INSTANCES': (row) => row.quota?.instances,
};

const options = (): Option[] => [
  field('--host <host>', 'a host for its routes; replaces its list (default: NAME.ROUTER-DOMAIN)', 'hosts', list),
  field('--max-functions <n>', 'most functions', 'quota.functions', wholeNumber),
  field('--max-instances <n>', 'most instances, of all its functions together', 'quota.instances', wholeNumber),
  labelOption(),
];

async function printAddress(api: Api, { name }: ResourceId): Promise<void> {
  const url = await api.inNamespace(name).publicUrl();
  say(url ? `Its routes answer at ${url}` : 'It has no host, so its routes answer nowhere.');
}

export function defineNamespace(group: Command): void {
  new ResourceCommand(group, 'create', 'create a namespace', options()).run(async (api, id, command) => {
    await createResource(api, 'namespace', id, patchOf(command));
    await printAddress(api, id);
  });
  new ResourceCommand(group, 'update', 'change its hosts or quota', options())
    .addOption(unsetOption('hosts, quota.functions'))
    .run(async (api, id, command) => {
      await updateResource(api, 'namespace', id, command, patchOf(command));
      await printAddress(api, id);
    });
  addGetListDelete(group, 'namespace', COLUMNS).description('delete an empty namespace');
  addVersionsRollback(group, 'namespace', COLUMNS);
}
