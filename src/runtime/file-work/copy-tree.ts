import {
  constants,
  copyFileSync,
  linkSync,
  mkdirSync,
  readdirSync,
  readlinkSync,
  renameSync,
  rmSync,
  statSync,
} from 'node:fs';
import path from 'node:path';
import { makeSymlink } from '../fetcher/archive/unpack.js';
import { isInPackages } from './packages.js';

export interface CopyJob {
  /** A folder, or a single file. */
  source: string;
  target: string;
  /** The files of packages become hard links. Their folders are still the copy's own, so it can add files there. */
  sharePackages: boolean;
}

/** Where the file system can, the copy takes no room until it is changed. */
const copyFile = (source: string, target: string): void => copyFileSync(source, target, constants.COPYFILE_FICLONE);

function shareFile(source: string, target: string): void {
  try {
    linkSync(source, target);
  } catch {
    // Some file systems have no hard links, and all limit their number.
    copyFile(source, target);
  }
}

function copyFolder(source: string, target: string, sharePackages: boolean, inPackages: boolean): void {
  const links: string[] = [];
  mkdirSync(target);
  for (const entry of readdirSync(source, { withFileTypes: true })) {
    const [from, to] = [source + path.sep + entry.name, target + path.sep + entry.name];
    if (entry.isDirectory()) copyFolder(from, to, sharePackages, inPackages || isInPackages(entry.name));
    else if (entry.isSymbolicLink()) links.push(entry.name);
    else if (sharePackages && inPackages) shareFile(from, to);
    else copyFile(from, to);
  }
  for (const name of links) makeSymlink(readlinkSync(path.join(source, name)), path.join(target, name));
}

/** Has a copy appear at `target` in one step. After a failure nothing is left. */
export function copyTree({ source, target, sharePackages }: CopyJob): void {
  const partial = `${target}.partial`;
  try {
    if (statSync(source).isDirectory()) copyFolder(source, partial, sharePackages, false);
    else copyFile(source, partial);
    renameSync(partial, target);
  } finally {
    removeTree(partial);
  }
}

export function removeTree(folder: string): void {
  rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
}
