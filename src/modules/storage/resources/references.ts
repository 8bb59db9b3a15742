import { type FieldError, PlatformError } from '../../../api/errors.js';
import { DEFAULT_NAMESPACE, isOpenTo, keyOf, parseKey, type ResourceKey } from '../../../api/resources/identity.js';
import type { Kind } from '../../../api/resources/kinds.js';
import { type Current, KEY, type Reference, type Version } from '../layout.js';
import type { Transaction } from '../records/transaction.js';

/** Letting go of this many and taking as many others still fits in one transaction. */
const MAX_HOLDS = 48;

/**
 * Checks that what a version refers to exists, and gives the keys that record `user` as its user.
 * Whoever pins a version also uses what that version refers to.
 */
export async function resolveReferences(
  transaction: Transaction,
  user: ResourceKey<Kind>,
  references: Reference[],
): Promise<string[]> {
  const keys = new Set<string>();
  const { namespace } = parseKey(user);
  const resolve = async (reference: Reference): Promise<FieldError[]> => {
    const { field, kind, name, uid } = reference;
    const used = keyOf(kind, reference);
    keys.add(KEY.usersOfVersion(used, uid ?? '-') + user);
    const current = await transaction.need<Current>(KEY.current(used));
    // An environment is hidden from a namespace that it does not serve, so the error is that of a missing one.
    if (!current || !isOpenTo(current.version.resource, namespace)) {
      const where = namespace === DEFAULT_NAMESPACE ? '' : ` for the namespace "${namespace}"`;
      return [{ field, message: `there is no ${kind} named "${name}"${where}` }];
    }
    if (uid === undefined) return [];
    const pinned = await transaction.need<Version>(KEY.version(used, uid));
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

/** Returns the first users of a resource. If it has none, the transaction commits only while it has none. */
export async function usersOf(
  transaction: Transaction,
  used: ResourceKey<Kind>,
  limit: number,
): Promise<ResourceKey<Kind>[]> {
  const prefix = KEY.users(used);
  const keys = await transaction.keysBelow(prefix, limit);
  // After the prefix come the uid that is used, and the user's key.
  return [...new Set(keys.map((key) => key.slice(key.indexOf('/', prefix.length) + 1) as ResourceKey<Kind>))];
}
