import { mkdirSync, rmSync, statSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { Failure } from '../failure.js';

/** A holder makes two requests of at most ten seconds each, so an older lock is that of a killed process. */
const STALE_MS = 30_000;
const LONGEST_WAIT_MS = 2 * STALE_MS;
const RETRY_MS = 25;

function tryToTake(lock: string): boolean {
  try {
    mkdirSync(lock);
    return true;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'EEXIST') throw error;
    const takenAt = statSync(lock, { throwIfNoEntry: false })?.mtimeMs ?? Date.now();
    if (Math.abs(Date.now() - takenAt) > STALE_MS) rmSync(lock, { recursive: true, force: true });
    return false;
  }
}

/** Runs work while no other process does. The lock is a folder, since making one is atomic on every file system. */
export async function withLock<T>(lock: string, work: () => Promise<T>): Promise<T> {
  for (const deadline = Date.now() + LONGEST_WAIT_MS; !tryToTake(lock);) {
    if (Date.now() > deadline) throw new Failure('failed', `Other commands have held ${lock} for a minute.`);
    await sleep(RETRY_MS);
  }
  const release = (): void => rmSync(lock, { recursive: true, force: true });
  process.once('exit', release);
  try {
    return await work();
  } finally {
    process.off('exit', release);
    release();
  }
}
