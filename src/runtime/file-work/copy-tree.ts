import {
  chmodSync,
  constants,
  copyFileSync,
  linkSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import path from 'node:path';
import { isInPackages } from '../../api/runtimes/index.js';
import { makeSymlink } from '../fetcher/archive/unpack.js';
import { slowPace } from './pace.js';
import { walkTree } from './walk-tree.js';

export interface CopyJob {
  /** The source may be a folder or a single file. */
  source: string;
  target: string;
  /** The files of packages become hard links. Their folders are still the copy's own, so it can add files there. */
  sharePackages: boolean;
  /** An earlier copy of `source` gave this digest. If the source has changed since, no copy is made. */
  digest: number | undefined;
  /** A slow copy takes about four times as long, and calls hardly notice it. */
  slowly: boolean;
}

const SMALL_FILE_BYTES = 256 * 1024;

/**
 * Where the file system can, the copy of a large file takes no room until it is changed. But `copyFile` truncates its
 * target, which makes ext4 write it to the disk at once, so small files are many times quicker to copy by hand.
 */
function copyFile(source: string, target: string): void {
  const { size, mode } = statSync(source);
  if (size > SMALL_FILE_BYTES) copyFileSync(source, target, constants.COPYFILE_FICLONE);
  else writeFileSync(target, readFileSync(source), { mode });
}

/** Its owner can lift a file's mode and write to it. That changes the number which this gives. */
function shareFile(source: string, target: string): number {
  try {
    linkSync(source, target);
  } catch {
    // Some file systems have no hard links, and all limit their number.
    copyFile(source, target);
  }
  const { mtimeMs, size } = statSync(source);
  // Whole numbers of this size add up exactly, in any order.
  return (Math.floor(mtimeMs) + size) % 2 ** 31;
}

type CopyOptions = Pick<CopyJob, 'sharePackages'> & { pace: (() => void) | undefined };

/** Gives a sum that changes when an entry is removed, or a shared file is written to. */
function copyFolder(source: string, target: string, options: CopyOptions, inPackages: boolean): number {
  const links: string[] = [];
  let digest = 0;
  mkdirSync(target);
  for (const entry of readdirSync(source, { withFileTypes: true })) {
    const [from, to] = [source + path.sep + entry.name, target + path.sep + entry.name];
    options.pace?.();
    digest++;
    if (entry.isDirectory()) digest += copyFolder(from, to, options, inPackages || isInPackages(entry.name));
    else if (entry.isSymbolicLink()) links.push(entry.name);
    else if (options.sharePackages && inPackages) digest += shareFile(from, to);
    else copyFile(from, to);
  }
  for (const name of links) makeSymlink(readlinkSync(path.join(source, name)), path.join(target, name));
  return digest;
}

/** Has a copy appear at `target` in one step, and gives the source's digest. After a failure nothing is left. */
export function copyTree({ source, target, sharePackages, digest, slowly }: CopyJob): number {
  const options = { sharePackages, pace: slowly ? slowPace() : undefined };
  const partial = `${target}.partial`;
  try {
    let found = 0;
    if (statSync(source).isDirectory()) found = copyFolder(source, partial, options, false);
    else copyFile(source, partial);
    if (digest !== undefined && found !== digest) throw new Error('its unpacked files have been changed');
    renameSync(partial, target);
    return found;
  } finally {
    removeTree(partial);
  }
}

/** Returns the bytes that a folder takes on the disk. A file with several names counts once. */
export function measureTree(folder: string): number {
  const sizes = new Map<number, number>();
  for (const { name } of walkTree(folder)) {
    const { ino, size, blocks } = lstatSync(path.join(folder, name));
    sizes.set(ino, Math.max(size, blocks * 512));
  }
  return [...sizes.values()].reduce((total, size) => total + size, 0);
}

export function removeTree(folder: string): void {
  const remove = (): void => rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
  try {
    remove();
  } catch {
    // Go leaves the folders of its modules read-only.
    for (const { name, entry } of walkTree(folder)) if (entry.isDirectory()) chmodSync(path.join(folder, name), 0o700);
    remove();
  }
}
