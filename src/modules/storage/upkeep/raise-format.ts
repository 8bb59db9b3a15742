import { FORMAT_VERSION, type Identity, KEY } from '../layout.js';
import type { Transaction } from '../records/transaction.js';

/** A store keeps format 1 until someone changes it, so that an upgrade can be taken back until then. */
export async function raiseFormat(transaction: Transaction): Promise<void> {
  const identity = await transaction.get<Identity>(KEY.identity);
  if (identity && identity.format < FORMAT_VERSION) {
    transaction.put(KEY.identity, { ...identity, format: FORMAT_VERSION });
  }
}
