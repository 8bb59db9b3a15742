import { createHash, randomBytes } from 'node:crypto';
import { readdir, rm, stat, utimes } from 'node:fs/promises';
import { hostname } from 'node:os';
import path from 'node:path';

/** A process of another host or container cannot be looked up, so its folder goes once it is this long untouched. */
const ABANDONED_MS = 7 * 24 * 3600 * 1000;
const HOST = createHash('sha256').update(hostname()).digest('hex').slice(0, 6);

/** The folder for one pool manager's instances and builds. Its name tells whose it is, as several may share a parent. */
export class RunFolder {
  readonly path: string;

  constructor(dataDir: string) {
    // On Node 20 a load pack is good only for paths of one length, and should outlive a restart.
    const pid = String(process.pid).padStart(7, '0');
    this.path = path.join(dataDir, 'instances', `${HOST}-${pid}-${randomBytes(3).toString('hex')}`);
  }

  /** Shows that it is in use. */
  async touch(): Promise<void> {
    const now = new Date();
    await utimes(this.path, now, now).catch(() => undefined);
  }

  /** The supervisor does this too, but only if an instance was ever started. */
  async remove(): Promise<void> {
    await rm(this.path, { recursive: true, force: true }).catch(() => undefined);
  }

  /** Removes the folders of pool managers that crashed together with their supervisor. */
  async sweepOthers(): Promise<void> {
    const parent = path.dirname(this.path);
    for (const name of await readdir(parent).catch(() => [])) {
      const [, host, pid] = /^([\da-f]{6})-(\d+)-[\da-f]{6}$/.exec(name) ?? [];
      const folder = path.join(parent, name);
      if (pid === undefined || folder === this.path) continue;
      const touched = (await stat(folder).catch(() => undefined))?.mtimeMs ?? 0;
      const ownerGone = host === HOST && !isAnotherProcess(Number(pid));
      if (ownerGone || Date.now() - touched > ABANDONED_MS) await rm(folder, { recursive: true, force: true });
    }
  }
}

/** In a container, a restarted pool manager gets its predecessor's process id. */
function isAnotherProcess(pid: number): boolean {
  try {
    return pid !== process.pid && process.kill(pid, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === 'EPERM';
  }
}
