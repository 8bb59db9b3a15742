import type { CanaryTarget } from '../../../api/resources/canary.js';
import { KEY, type Ledger } from '../../storage/layout.js';
import type { Transaction } from '../../storage/records/transaction.js';
import type { FunctionVersion } from '../functions/function-version.js';
import type { Trial } from './steps.js';

/** Reads a version's fate, without its totals. The transaction commits only if the function stays as it is. */
export async function readTrial(transaction: Transaction, { name, uid }: CanaryTarget): Promise<Trial> {
  const ledger = await transaction.get<Ledger>(KEY.ledger('function', name));
  const version = await transaction.peek<FunctionVersion>(KEY.version('function', name, uid));
  if (!ledger || !version) return { version: 'failed', error: 'it is gone' };
  if (ledger.liveUid === uid) return { version: 'live' };
  const position = (wanted?: string): number => ledger.entries.findIndex((entry) => entry.uid === wanted);
  if (position(ledger.liveUid) > position(uid)) return { version: 'overtaken' };
  const { status, error = 'no reason is known' } = version.resource;
  if (status === 'failed') return { version: status, error };
  return status === 'ready' ? { version: status, totals: undefined } : { version: status };
}
