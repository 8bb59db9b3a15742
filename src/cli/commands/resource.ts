// Every kind of resource shares these subcommands.
import type { Command } from 'commander';
import type { RequestOptions } from '../../api/clients/http-client.js';
import { type JsonObject, mergePatch } from '../../api/json.js';
import type { ResourceId } from '../../api/resources/identity.js';
import { type Kind, KINDS, type View } from '../../api/resources/kinds.js';
import { badInput } from '../failure.js';
import { unsetOf, warnOfAbsent } from '../flags/common.js';
import { allNamespacesOption } from '../flags/namespace.js';
import { inPlace, nounOf, titleOf, TRIGGER_KINDS } from '../kinds.js';
import { ago, plural, shortUid } from '../output/format.js';
import { type Columns, outputOption, printList, printRecord } from '../output/print.js';
import { say } from '../output/terminal.js';
import { parseTarget, targetsOf } from '../references.js';
import type { Api } from '../server/api.js';
import { connect } from '../server/connect.js';
import { ResourceCommand } from './resource-command.js';

export async function createResource(api: Api, kind: Kind, id: ResourceId, patch: JsonObject): Promise<void> {
  await api.write(kind, undefined, { json: mergePatch({ metadata: id }, patch) });
  say(`Created ${titleOf(kind, id)}`);
}

/** Turns `name` or `name@uid` into a patch of a trigger's `function`, in which null ends an earlier pin. */
export async function targetPatch(api: Api, text: string): Promise<{ name: string; uid: string | null }> {
  const { name, uid } = parseTarget(text);
  return { name, uid: (await api.fullUid('function', api.id('function', name), uid)) ?? null };
}

export function requireChange(command: Command, patch: JsonObject): void {
  if (Object.keys(patch).length > 0) return;
  throw badInput('No change is named.', `See "fission ${command.parent?.name() ?? ''} update --help".`);
}

export async function updateResource(
  api: Api,
  kind: Kind,
  id: ResourceId,
  command: Command,
  patch: JsonObject,
  options?: RequestOptions,
): Promise<void> {
  requireChange(command, patch);
  const unset = unsetOf(command);
  if (unset.length > 0) warnOfAbsent(unset, await api.get(kind, id));
  await api.patch(kind, id, patch, options);
  say(`Updated ${titleOf(kind, id)}`);
}

async function printResources<K extends Kind>(command: Command, kind: K, columns: Columns<View<K>>): Promise<void> {
  const flags = command.opts<{ label?: string; function?: string; allNamespaces?: boolean }>();
  const { label, function: called } = flags;
  const isWide = flags.allNamespaces === true && !KINDS[kind].isShared;
  const api = await connect(command);
  const all = isWide ? (await api.list(kind, { label })).items : await api.all(kind, label);
  const rows = all.filter((row) => !called || targetsOf(kind, row).some(({ name }) => name === called));
  if (isWide) rows.sort((one, other) => one.metadata.namespace.localeCompare(other.metadata.namespace));
  else if (all.length === 0 && !KINDS[kind].isShared) await api.requireNamespace();
  const table: Columns<View<K>> = {
    ...(isWide && { NAMESPACE: (row) => row.metadata.namespace }),
    NAME: (row) => row.metadata.name,
    ...columns,
  };
  const place = isWide || KINDS[kind].isShared ? '' : inPlace(api);
  await printList(command, rows, table, `No ${plural(nounOf(kind))}${place}.`);
}

/** Returns the `delete` command, so that a kind can add to it. */
export function addGetListDelete<K extends Kind>(group: Command, kind: K, columns: Columns<View<K>>): Command {
  const noun = nounOf(kind);
  new ResourceCommand(group, 'get', `show one ${noun}`, [outputOption()]).run(async (api, id, command) => {
    const uid = await api.fullUid(kind, id, command.opts<{ uid?: string }>().uid);
    await printRecord(command, await api.get(kind, id, uid));
  });

  const list = group
    .command('list')
    .alias('ls')
    .description(`list ${plural(noun)}`)
    .option('-l, --label <key=value>', 'only those with this label')
    .addOption(outputOption())
    .action(() => printResources(list, kind, columns));
  const everywhere = allNamespacesOption('those of every namespace that you may see');
  list.addOption(everywhere.hideHelp(KINDS[kind].isShared === true));
  if (TRIGGER_KINDS.includes(kind)) list.option('--function <name>', 'only those that call this function');

  return new ResourceCommand(group, 'delete', `delete one ${noun}`)
    .alias('rm')
    .option('--ignorenotfound, --if-exists', 'succeed if there is none')
    .run(async (api, id, command) => {
      const { cascade, ifExists } = command.opts<{ cascade?: boolean; ifExists?: boolean }>();
      if (ifExists && !(await api.find(kind, id))) return;
      await api.delete(kind, id, { query: { cascade } });
      say(`Deleted ${titleOf(kind, id)}`);
    });
}

/** Gives `get` its --uid too, and returns the `rollback` command, which reports only after `waitUntilLive`. */
export function addVersionsRollback<K extends Kind>(
  group: Command,
  kind: K,
  columns: Columns<View<K>>,
  waitUntilLive?: (api: Api, id: ResourceId, uid: string) => Promise<unknown>,
): ResourceCommand {
  group.commands.find((command) => command.name() === 'get')?.option('--uid <uid>', 'an earlier version');
  const table: Columns<View<K>> = {
    VERSION: (row) => shortUid(row.metadata.uid),
    WRITTEN: (row) => ago(row.metadata.createdAt),
    BY: (row) => row.metadata.createdBy,
    ...columns,
  };
  new ResourceCommand(group, 'versions', 'list its versions, oldest first', [outputOption()]).run(
    async (api, id, command) => printList(command, await api.versions(kind, id), table, 'No versions.'),
  );

  return new ResourceCommand(group, 'rollback', 'return to an earlier version')
    .option('--to, --uid <uid>', 'the version (default: the one that was live before)')
    .run(async (api, id, command) => {
      const { uid: prefix, verify } = command.opts<{ uid?: string; verify?: boolean }>();
      const { uid } = await api.rollback(kind, id, await api.fullUid(kind, id, prefix), { query: { verify } });
      await waitUntilLive?.(api, id, uid);
      say(`Rolled back ${titleOf(kind, id)} (now version ${shortUid(uid)})`);
    });
}

/** Defines the commands of a kind that has no file of its own. The group has the kind's name. */
export function definePlainKind(group: Command): void {
  const kind = group.name() as Kind;
  addGetListDelete(group, kind, { UPDATED: (row) => ago(row.metadata.createdAt) });
  addVersionsRollback(group, kind, {});
}
