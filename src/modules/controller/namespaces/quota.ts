import { PlatformError } from '../../../api/errors.js';
import { installationId, keyOf } from '../../../api/resources/identity.js';
import { type Current, KEY } from '../../storage/layout.js';
import type { Transaction } from '../../storage/records/transaction.js';

/** Refuses one more function in a namespace that has as many as its quota allows. */
export async function takeFunctionQuota(transaction: Transaction, namespace: string): Promise<void> {
  const key = keyOf('namespace', installationId(namespace));
  const stored = await transaction.get<Current<'namespace'>>(KEY.current(key));
  const limit = stored?.version.resource.quota?.functions;
  if (limit === undefined) return;

  // Each creation reads and writes this record, so that of two which count at once, one has to count again.
  const turn = KEY.status(key, 'functions');
  await transaction.get(turn);
  transaction.put(turn, {});
  if (limit > 0 && (await transaction.keysBelow(KEY.collection('function', namespace), limit)).length < limit) return;
  const detail = `The namespace "${namespace}" may have ${limit} functions. Delete one, or have an admin raise quota.functions.`;
  throw new PlatformError('quota_exceeded', detail);
}
