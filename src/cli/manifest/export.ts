import { createHash } from 'node:crypto';
import { createWriteStream, existsSync, mkdirSync, readdirSync, renameSync, statSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { pipeline } from 'node:stream/promises';
import { isDeepStrictEqual } from 'node:util';
import { isJsonObject, type JsonObject } from '../../api/json.js';
import { hasRole } from '../../api/resources/access.js';
import { ALL_NAMESPACES, DEFAULT_NAMESPACE, isOpenTo } from '../../api/resources/identity.js';
import { type Kind, KINDS, type View } from '../../api/resources/kinds.js';
import type { FunctionReference } from '../../api/resources/resource.js';
import { archiveFormat } from '../code/archive.js';
import { nameOfSource } from '../code/infer.js';
import { isUnderWay } from '../deploy/canary.js';
import { isLive, type Version } from '../deploy/version.js';
import { badInput, Failure } from '../failure.js';
import { writableFields } from '../fields.js';
import { DECLARED_KINDS, DISPLAY_ORDER, inPlace, nounOf, SECTIONS } from '../kinds.js';
import { count, literalFlags, shortUid } from '../output/format.js';
import { toYaml } from '../output/print.js';
import { commandLine, suggest } from '../output/suggest.js';
import { note, say, showStatus, warn } from '../output/terminal.js';
import { describeTarget, mapReferences, refersTo, sameId, type Target } from '../references.js';
import type { Api } from '../server/api.js';
import { MANIFEST_NAME, PROJECT_LABEL } from './manifest.js';
import { pinsIn, readState, type ServerState } from './planner.js';

/** Returns a resource as a person would write it: with short references, and without defaults or what is empty. */
function settingsOf(kind: Kind, resource: View<Kind>): JsonObject {
  const { metadata, ...fields } = mapReferences(kind, writableFields(kind, resource), (reference) =>
    isJsonObject(reference) ? describeTarget(reference as JsonObject & FunctionReference) : reference,
  );
  const isEmpty = (value: unknown): boolean =>
    (isJsonObject(value) || Array.isArray(value)) && Object.keys(value).length === 0;
  return Object.fromEntries(
    Object.entries({ ...fields, labels: { [PROJECT_LABEL]: '', ...resource.metadata.labels } }).filter(
      ([field, value]) => !isEmpty(value) && !isDeepStrictEqual(value, KINDS[kind].defaults?.[field]),
    ),
  );
}

/** Such an environment is left out, so that it keeps the tuning that the other installation gave it. */
function isUntouchedBuiltIn(environment: View<'environment'>): boolean {
  const untouched = {
    runtime: environment.metadata.name,
    namespaces: [ALL_NAMESPACES],
    labels: { [PROJECT_LABEL]: '' },
  };
  return isDeepStrictEqual(settingsOf('environment', environment), untouched);
}

/** A backup has all environments in the file of `default`. Otherwise a namespace takes along those that are its own. */
function environmentsToExport(state: ServerState, namespace: string, isBackup: boolean): View<'environment'>[] {
  const changed = state.environment.filter((environment) => !isUntouchedBuiltIn(environment));
  if (namespace === DEFAULT_NAMESPACE) return changed.filter((one) => isBackup || isOpenTo(one, namespace));
  const isUsed = ({ metadata }: View<'environment'>): boolean =>
    state.function.some(({ environment }) => environment.name === metadata.name);
  return isBackup ? [] : changed.filter(isUsed);
}

/** Without a list of namespaces, an environment comes to serve whichever one the file is applied to. */
function environmentSettings(environment: View<'environment'>, isBackup: boolean): JsonObject {
  const isKept = isBackup || environment.namespaces.includes(ALL_NAMESPACES);
  return { ...settingsOf('environment', environment), namespaces: isKept ? environment.namespaces : undefined };
}

/** Names come from the server, so they are not trusted to be harmless on this machine. */
export const safeName = (name: string): string => name.replace(/[^\w.-]|^\.|\.$/g, '_');

/** Saves the bytes as they were uploaded, so that applying them again changes nothing. */
async function saveVersion(api: Api, root: string, folder: string, version: Version): Promise<JsonObject> {
  const { name, uid } = version.metadata;
  showStatus(`Downloading ${name}`);
  mkdirSync(path.join(root, folder), { recursive: true });
  const partial = path.join(root, folder, '.partial');
  const { body } = await api.send(api.path('function', version.metadata, 'code'), { query: { uid } });
  const hash = createHash('sha256');
  body.on('data', (chunk: Buffer) => hash.update(chunk));
  await pipeline(body, createWriteStream(partial));
  if (hash.digest('hex') !== version.sha256) throw new Failure('failed', `The code of ${name} arrived damaged.`);

  const format = archiveFormat(partial);
  const file = format ? `code.${format}` : safeName(version.filename ?? 'code');
  renameSync(partial, path.join(root, folder, file));
  const { filename = '', ...settings } = settingsOf('function', version);
  return {
    source: `${folder}/${file}`,
    filename: filename === (format ? '' : file) ? undefined : filename,
    build: version.skipBuild ? false : undefined,
    ...settings,
  };
}

async function saveFunction(api: Api, root: string, version: Version, pins: Target[]): Promise<JsonObject> {
  const { metadata: id, status } = version;
  if (!isLive(version)) {
    const advice = status === 'failed' ? ' "apply" stops at it until you mend it or take it out of the file.' : '';
    warn(`${id.name} has no live version; its newest one, which is ${status}, is exported.${advice}`);
  }
  const folder = `functions/${safeName(id.name)}`;
  const entry = await saveVersion(api, root, folder, version);
  const versions: JsonObject = {};
  for (const uid of new Set(pins.flatMap((pin) => (sameId(pin, id) && pin.uid) || []))) {
    const pinned = await api.get('function', id, uid);
    versions[shortUid(uid)] = await saveVersion(api, root, `${folder}@${safeName(shortUid(uid))}`, pinned);
  }
  return Object.keys(versions).length > 0 ? { ...entry, versions } : entry;
}

export function checkFolder(root: string, force: boolean | undefined): void {
  if (statSync(root, { throwIfNoEntry: false })?.isFile()) throw badInput(`${root} is a file.`, 'Name a new folder.');
  if (!force && existsSync(root) && readdirSync(root).length > 0) {
    throw badInput(`${root} is not empty.`, 'Name a new folder, or add --force to write into this one.');
  }
}

export const projectOf = (root: string): string => nameOfSource(root) || 'export';

export async function exportNamespace(
  api: Api,
  root: string,
  { project, isBackup }: { project: string; isBackup: boolean },
): Promise<void> {
  const { grants } = await api.requireDeployer('An export holds code and variables, so it');
  const state = await readState(api);
  mkdirSync(root, { recursive: true });
  const environments = environmentsToExport(state, api.namespace, isBackup);
  // Anyone else is shown an environment without its variables, and such a copy would erase them.
  state.environment = hasRole(grants, 'admin', ALL_NAMESPACES) ? environments : [];
  const secrets = state.secret.filter(({ metadata }) =>
    DECLARED_KINDS.some((kind) => state[kind].some((user) => refersTo(kind, user, 'secret', metadata))),
  );
  const manifest: JsonObject = { project };
  if (secrets.length > 0) manifest.secrets = Object.fromEntries(secrets.map((item) => [item.metadata.name, item.keys]));
  const pins = pinsIn(state);
  for (const [kind, section] of SECTIONS) {
    const entries: JsonObject = {};
    for (const item of state[kind]) {
      const { name } = item.metadata;
      if (kind === 'function') entries[name] = await saveFunction(api, root, item as Version, pins);
      else if (kind === 'environment') entries[name] = environmentSettings(item as View<typeof kind>, isBackup);
      else entries[name] = settingsOf(kind, item);
    }
    if (state[kind].length > 0) manifest[section] = entries;
  }
  writeFileSync(path.join(root, MANIFEST_NAME), await toYaml(manifest));

  const counts = DISPLAY_ORDER.flatMap((kind) => (SECTIONS.has(kind) ? count(state[kind].length, nounOf(kind)) : []));
  say(`Exported ${counts.join(', ')}${inPlace(api)} to ${root}`);
  if (state.environment.length < environments.length) {
    const names = environments.map(({ metadata }) => metadata.name).join(', ');
    note(`Only an admin exports environments, so these have to exist where the file is applied: ${names}.`);
  }
  for (const canary of state.canary.filter(isUnderWay)) warn(`the canary of ${canary.function.name} is not exported.`);
  if (secrets.length > 0) note('Secrets are never exported. Another server or namespace needs these first:');
  for (const { metadata, keys } of secrets) {
    note(`  ${commandLine(`secret create ${metadata.name} ${literalFlags(keys)}`)}`);
  }
}

export async function exportOne(api: Api, root: string, force: boolean | undefined): Promise<void> {
  checkFolder(root, force);
  await exportNamespace(api, root, { project: projectOf(root), isBackup: false });
  note(`Restore it with ${suggest(`apply -f ${root}`)}.`);
  if (api.namespace === DEFAULT_NAMESPACE && (await api.all('namespace')).length > 1)
    warn('this holds the namespace default alone. "fission export -A" takes the whole installation.');
}
