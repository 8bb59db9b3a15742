import { open } from 'lmdb';
import path from 'node:path';

export type LockAttempt = { release: () => Promise<void> } | { holderPid: string };

/**
 * Takes a folder for this process. Node has no file locks, but LMDB backs each entry in its table of readers with one,
 * which the system drops when the process ends, however it ends. So the lock is to be the only reader of an empty
 * database, and neither a stale file nor a reused pid can hold it.
 */
export async function lockFolder(folder: string): Promise<LockAttempt> {
  const database = open({ path: path.join(folder, 'owner.mdb'), overlappingSync: false });
  const readers = (): string[] => database.readerList().match(/(?<=^ *)\d+(?= +\w+ +\d+$)/gm) ?? [];
  database.readerCheck();
  const reader = database.useReadTransaction();
  const release = async (): Promise<void> => {
    reader.done();
    await database.close();
  };

  const pids = readers();
  if (pids.length <= 1) return { release };
  await release();
  return { holderPid: pids.find((pid) => pid !== String(process.pid)) ?? String(process.pid) };
}
