import { PlatformError } from '../../../api/errors.js';
import { DEFAULT_NAMESPACE, installationId, keyOf } from '../../../api/resources/identity.js';
import { type Kind, KINDS } from '../../../api/resources/kinds.js';
import { type Current, KEY } from '../../storage/layout.js';
import type { Transaction } from '../../storage/records/transaction.js';
import type { ResourceChange } from '../../storage/resources/resource-change.js';

/** Refuses a new resource for which its namespace has no room. Functions have a quota, and other kinds `maxOfKind`. */
export async function takeRoom(
  { transaction, kind, id: { namespace } }: Pick<ResourceChange<Kind>, 'transaction' | 'kind' | 'id'>,
  maxOfKind: number,
): Promise<void> {
  if (kind === 'function') return takeFunctionQuota(transaction, namespace);
  // `default` holds the installation's own kinds, and all that was stored before there was a bound.
  if (namespace === DEFAULT_NAMESPACE) return;
  // Creations at the same moment may pass this bound together, which is better than making each wait for the others.
  if ((await transaction.count(KEY.collection(kind, namespace))) < maxOfKind) return;
  const detail = `The namespace "${namespace}" may have ${maxOfKind} ${KINDS[kind].nouns[1]}. Delete one, or have an admin raise --max-per-namespace.`;
  throw new PlatformError('quota_exceeded', detail);
}

async function takeFunctionQuota(transaction: Transaction, namespace: string): Promise<void> {
  const key = keyOf('namespace', installationId(namespace));
  const stored = await transaction.get<Current<'namespace'>>(KEY.current(key));
  const limit = stored?.version.resource.quota?.functions;
  if (limit === undefined) return;

  // Each creation reads and writes this record, so that of two which count at once, one has to count again.
  const turn = KEY.status(key, 'functions');
  await transaction.get(turn);
  transaction.put(turn, {});
  if ((await transaction.count(KEY.collection('function', namespace))) < limit) return;
  const detail = `The namespace "${namespace}" may have ${limit} functions. Delete one, or have an admin raise quota.functions.`;
  throw new PlatformError('quota_exceeded', detail);
}
