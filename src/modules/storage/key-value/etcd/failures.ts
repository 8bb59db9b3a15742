import { isRecoverableError } from 'etcd3';
import { messageOf } from '../../../../api/errors.js';

// The client keeps no more of a gRPC status than its text.
const says = (pattern: RegExp) => (error: unknown) => pattern.test(messageOf(error));

export const isElection = says(/etcdserver: (no leader|leader changed)/);

/** The only failures after which a write may be sent again. */
export const wasNeverApplied = says(
  /No connection established|Name resolution failed|before call started|etcdserver: no leader/,
);

const isFull = says(/database space exceeded/);

/** What waiting will not heal. */
export const isRejection = says(
  /authentication failed|authentication is not enabled|user name is empty|permission denied|certificate|wrong version number/i,
);

/** Whether another member might do better. */
export const isMemberFailure = (error: unknown): boolean =>
  error instanceof Error && isRecoverableError(error) && !isFull(error);

export function reasonFor(error: unknown): string {
  if (isFull(error)) return 'it is full; compact and defragment it, then disarm its alarm';
  if (messageOf(error).includes('DEADLINE_EXCEEDED')) return 'it did not answer in time';
  return messageOf(error)
    .replace(/^\d+ [A-Z_]+: (No connection established\. Last error: )?(Error: )?|Resolution note:.*/gs, '')
    .replace(/\s+/g, ' ')
    .replace(/[. ]+$/, '');
}
