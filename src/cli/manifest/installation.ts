// A backup of a whole installation is a list of its namespaces, and an export of each in a folder of its name.
import { writeFileSync } from 'node:fs';
import path from 'node:path';
import { messageOf, PlatformError } from '../../api/errors.js';
import { isJsonObject, type JsonObject } from '../../api/json.js';
import { hasRole } from '../../api/resources/access.js';
import { ALL_NAMESPACES, DEFAULT_NAMESPACE } from '../../api/resources/identity.js';
import type { View } from '../../api/resources/kinds.js';
import { badInput, EXIT } from '../failure.js';
import { differences, writableFields } from '../fields.js';
import { readText } from '../input/text-file.js';
import { reportFailure } from '../output/report.js';
import { suggestNamespace } from '../output/suggest.js';
import { note, say } from '../output/terminal.js';
import type { Api } from '../server/api.js';
import { apply, type ApplyOptions, printStep } from './apply.js';
import { checkFolder, exportNamespace, projectOf, safeName } from './export.js';

const LIST_NAME = 'namespaces.json';

async function requireAdmin(api: Api): Promise<void> {
  if (hasRole((await api.identity()).grants, 'admin', ALL_NAMESPACES)) return;
  throw new PlatformError('forbidden', '-A needs the role admin in every namespace.');
}

/** `default` goes first, since its file has the environments. */
const inOrder = (namespaces: View<'namespace'>[]): View<'namespace'>[] =>
  namespaces.toSorted(
    (one, other) => Number(other.metadata.name === DEFAULT_NAMESPACE) - Number(one.metadata.name === DEFAULT_NAMESPACE),
  );

export async function exportInstallation(api: Api, root: string, force: boolean | undefined): Promise<void> {
  checkFolder(root, force);
  await requireAdmin(api);
  const namespaces = inOrder(await api.all('namespace'));
  for (const { name } of namespaces.map(({ metadata }) => metadata)) {
    suggestNamespace(name, api.namespace);
    const options = { project: projectOf(root), isBackup: true };
    await exportNamespace(api.inNamespace(name), path.join(root, safeName(name)), options);
  }
  const list = namespaces.map((namespace) => writableFields('namespace', namespace));
  writeFileSync(path.join(root, LIST_NAME), `${JSON.stringify(list, null, 2)}\n`);
  note(`Tokens are never exported. Restore the rest with "fission apply -A -f ${root}".`);
}

function readList(root: string): JsonObject[] {
  const file = path.join(root, LIST_NAME);
  const text = readText(file);
  let list: unknown;
  try {
    list = JSON.parse(text);
  } catch (error) {
    throw badInput(`${file} is not valid JSON: ${messageOf(error)}`);
  }
  if (Array.isArray(list) && list.every(isJsonObject)) return list;
  throw badInput(`${file} must hold a list of namespaces, as "fission export -A" writes it.`);
}

/** Tells whether the namespace exists afterwards, which in a dry run it may not. */
async function restoreNamespace(api: Api, desired: View<'namespace'>, dryRun: boolean | undefined): Promise<boolean> {
  const id = desired.metadata;
  const current = await api.find('namespace', id);
  const json = writableFields('namespace', desired);
  const changes = current && differences(writableFields('namespace', current), json);
  if (changes?.length === 0) return true;
  printStep({ kind: 'namespace', id, action: current ? 'update' : 'create', differences: changes });
  if (!dryRun) await api.write('namespace', current?.metadata, { json });
  return !dryRun || current !== undefined;
}

/** A namespace that fails does not hold up the others, so one run names all the secrets that are missing. */
export async function applyInstallation(api: Api, options: ApplyOptions): Promise<void> {
  const list = readList(options.file);
  await requireAdmin(api);
  const namespaces: View<'namespace'>[] = [];
  for (const fields of list) namespaces.push(await api.validate('namespace', fields));
  const failed: string[] = [];
  for (const namespace of inOrder(namespaces)) {
    const { name } = namespace.metadata;
    say(`Namespace ${name}:`);
    suggestNamespace(name, api.namespace);
    try {
      if (!(await restoreNamespace(api, namespace, options.dryRun))) continue;
      await apply(api.inNamespace(name), { ...options, file: path.join(options.file, safeName(name)) });
    } catch (error) {
      failed.push(name);
      const code = reportFailure(error);
      process.exitCode ??= code;
      if (code === EXIT.unavailable) return;
    }
  }
  if (failed.length > 0) note(`Not restored: ${failed.join(', ')}. The next apply goes on from here.`, 'red');
}
