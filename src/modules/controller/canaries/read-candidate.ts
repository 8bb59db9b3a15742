import type { VersionRef } from '../../../api/protocol/pool.js';
import { keyOf, inNamespaceOf } from '../../../api/resources/identity.js';
import type { View } from '../../../api/resources/kinds.js';
import { KEY, type Ledger } from '../../storage/layout.js';
import type { Transaction } from '../../storage/records/transaction.js';
import type { FunctionVersion } from '../functions/function-version.js';
import type { Candidate, Totals } from './canary-policy.js';

export const targetOf = (canary: View<'canary'>): VersionRef => inNamespaceOf(canary.metadata, canary.function);

/** Reads what has become of a canary's version. The transaction commits only if the function stays as it is. */
export async function readCandidate(transaction: Transaction, target: VersionRef, totals?: Totals): Promise<Candidate> {
  const [key, uid] = [keyOf('function', target), target.uid];
  const ledger = await transaction.get<Ledger>(KEY.ledger(key));
  const version = await transaction.peek<FunctionVersion>(KEY.version(key, uid));
  if (!ledger || !version) return { version: 'failed', error: 'it is gone' };
  if (ledger.liveUid === uid) return { version: 'live' };
  const position = (wanted?: string): number => ledger.entries.findIndex((entry) => entry.uid === wanted);
  if (position(ledger.liveUid) > position(uid)) return { version: 'overtaken' };
  const { status, error = 'no reason is known' } = version.resource;
  if (status === 'failed') return { version: status, error };
  return status === 'ready' ? { version: status, totals } : { version: status };
}
