import { type FieldError, PlatformError } from '../../../api/errors.js';
import type { Kind } from '../../../api/resources/kinds.js';
import { KEY, type Reference, type Version } from '../layout.js';
import type { Transaction } from '../records/transaction.js';

/** Letting go of this many and taking as many others still fits in one transaction. */
const MAX_HOLDS = 48;

export interface ResourceId {
  kind: Kind;
  name: string;
}

/**
 * Checks that what a version refers to exists, and gives the keys that record `user` as its user.
 * Whoever pins a version also uses what that version refers to.
 */
export async function resolveReferences(
  transaction: Transaction,
  user: ResourceId,
  references: Reference[],
): Promise<string[]> {
  const keys = new Set<string>();
  const resolve = async ({ field, kind, name, uid }: Reference): Promise<FieldError[]> => {
    keys.add(`${KEY.usersOfVersion(kind, name, uid ?? '-')}${user.kind}/${user.name}`);
    if (!(await transaction.need(KEY.current(kind, name)))) {
      return [{ field, message: `there is no ${kind} named "${name}"` }];
    }
    if (uid === undefined) return [];
    const pinned = await transaction.need<Version>(KEY.version(kind, name, uid));
    if (!pinned) return [{ field: field.replace(/name$/, 'uid'), message: `${kind} "${name}" has no version ${uid}` }];
    return resolveAll(pinned.references.map((inherited) => ({ ...inherited, field })));
  };
  const resolveAll = async (all: Reference[]): Promise<FieldError[]> => (await Promise.all(all.map(resolve))).flat();

  const errors = await resolveAll(references);
  if (errors.length > 0) throw PlatformError.invalid(...errors);
  return [...keys];
}

export function moveHolds(transaction: Transaction, before: string[], after: string[]): void {
  const [held, wanted] = [new Set(before), new Set(after)];
  if (wanted.size > MAX_HOLDS) {
    const message = `uses more than ${MAX_HOLDS} other resources, counting those of pinned and pending versions`;
    throw PlatformError.invalid({ field: 'body', message });
  }
  for (const key of held) if (!wanted.has(key)) transaction.delete(key);
  for (const key of wanted) if (!held.has(key)) transaction.put(key, {});
}

/** The first users of a resource. If it has none, the transaction commits only while it has none. */
export async function usersOf(
  transaction: Transaction,
  { kind, name }: ResourceId,
  limit: number,
): Promise<ResourceId[]> {
  const keys = await transaction.keysBelow(KEY.users(kind, name), limit);
  return [...new Set(keys.map((key) => key.split('/').slice(-2).join('/')))].map((id) => {
    const [userKind, userName] = id.split('/') as [Kind, string];
    return { kind: userKind, name: userName };
  });
}
