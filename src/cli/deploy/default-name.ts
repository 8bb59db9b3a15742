import { hash } from 'node:crypto';
import { existsSync, readFileSync, statSync } from 'node:fs';
import path from 'node:path';
import { idOf, type ResourceId } from '../../api/resources/identity.js';
import { nameOfSource } from '../code/infer.js';
import { Failure } from '../failure.js';
import { note } from '../output/terminal.js';
import { leadsTo } from '../references.js';
import { conflict } from '../routes.js';
import type { Api } from '../server/api.js';
import type { FunctionChange } from './deploy-function.js';
import { EXAMPLE_LABEL, ORIGIN_LABEL, originOf } from './origin.js';
import { addressOf } from './route.js';
import type { Version } from './version.js';

/** Such a folder says nothing about the app in it. */
const GENERIC_FOLDERS = ['src', 'lib', 'dist', 'build', 'out'];

/** Returns the default name, and then that name prefixed with one and with two of the nearest folders. */
function candidates(name: string, source: string): string[] {
  const folders = path
    .dirname(path.resolve(source))
    .split(path.sep)
    .filter(Boolean)
    .map((folder) => nameOfSource(folder));
  const meaningful = folders.filter((folder) => folder !== '' && !GENERIC_FOLDERS.includes(folder)).slice(-2);
  const longer = meaningful.map((_, index) => [...meaningful.slice(-1 - index), name].join('-'));
  return [name, ...longer.filter((other) => other.length <= 63)];
}

const originLabel = (version: Version | undefined): string | undefined => version?.metadata.labels[ORIGIN_LABEL];

const isSameFile = (source: string, { size, sha256 }: Version): boolean =>
  statSync(source).isFile() && statSync(source).size === size && hash('sha256', readFileSync(source)) === sha256;

/** Checks a name that came from the path, and may choose a longer one, so that it takes over no other app's function. */
export async function resolveDefaultName(api: Api, given: FunctionChange): Promise<FunctionChange> {
  const { route, isNameDefault } = given;
  if (!isNameDefault || given.source === undefined) return given;
  await api.requireDeployer('Deploying');
  // A member of a monorepo is the same app, whether its folder is deployed or the root with --workspace.
  const { workspace } = given.patch;
  const member = typeof workspace === 'string' ? path.join(given.source, workspace) : undefined;
  const source = member !== undefined && existsSync(member) ? member : given.source;
  const name = nameOfSource(source) || given.name;
  const change = { ...given, name };
  const origin = originOf(source);
  const id = idOf(change);
  const ids = candidates(name, source).map((candidate) => ({ ...id, name: candidate }));
  const found = await Promise.all(ids.map((candidate) => api.find('function', candidate)));
  const own = found.find((version) => originLabel(version) === origin);
  if (own) return { ...change, ...idOf(own.metadata) };
  const [holder] = found;
  // A function that has never been live has nothing to lose.
  if (!holder || (holder.liveUid === undefined && holder.status === 'failed')) return change;
  if (holder.sha256.startsWith(holder.metadata.labels[EXAMPLE_LABEL] ?? 'none')) return change;

  const routes = await api.all('httptrigger');
  const routesOf = (other: ResourceId) => routes.filter((one) => leadsTo(one, other));
  const fields = addressOf(id, route ?? {});
  const asked = route?.urlpattern ? await api.validate('httptrigger', fields) : undefined;
  // The same URL and method show the same app, from a checkout that has moved.
  const atUrl = asked && ids.find((other) => routesOf(other).some((one) => conflict(one, asked)));
  if (atUrl) return { ...change, ...atUrl };

  const isKnown = originLabel(holder) !== undefined;
  if (!isKnown && (!asked || routesOf(id).length === 0 || isSameFile(source, holder))) return change;
  const free = ids.find((_, index) => !found[index]);
  if (isKnown && asked && free) {
    note(`The function "${name}" is another app's, so this one is called "${free.name}". --name chooses another name.`);
    return { ...change, ...free };
  }
  const reason = isKnown ? 'was deployed from another path' : 'serves another URL';
  throw new Failure('conflict', `The function "${name}" ${reason}, and may be another app.`, {
    hint: `Add --name ${name} to replace it, or give this one a name of its own.`,
  });
}
