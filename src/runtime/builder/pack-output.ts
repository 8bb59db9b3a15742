import type { Stats } from 'node:fs';
import path from 'node:path';
import { create } from 'tar/create';
import type { WriteEntry } from 'tar/write-entry';
import { walkTree } from '../file-work/walk-tree.js';

/** A deploy waits for the packing. The usual level would take over half as long again, to save a twelfth of the bytes. */
const GZIP = { level: 2 };

/**
 * Writes a tar.gz whose bytes depend only on what unpacking keeps: names, contents, links and executable bits. So two
 * builds that make the same files are stored once.
 */
export function packOutput(root: string, file: string): void {
  create(
    {
      ...{ file, cwd: root, sync: true, gzip: GZIP, portable: true, strict: true, noMtime: true, noDirRecurse: true },
      filter(_name, entry) {
        // The header is made from this object, and the other bits follow the builder's umask.
        const stats = entry as Stats;
        stats.mode = (stats.mode & ~0o7777) | (stats.mode & 0o100 ? 0o755 : 0o644);
        // Whether two files are one depends on how a package manager has installed them.
        stats.nlink = 1;
        return true;
      },
      onWriteEntry: (entry) => makeLinkRelative(entry, root),
    },
    Array.from(walkTree(root), ({ name }) => name),
  );
}

/** The output is unpacked elsewhere, and some tools, npm on Windows among them, link by absolute path. */
function makeLinkRelative(entry: WriteEntry, root: string): void {
  const { type, linkpath = '', absolute } = entry;
  if (type !== 'SymbolicLink' || !path.isAbsolute(linkpath) || path.relative(root, linkpath).startsWith('..')) return;
  entry.linkpath = path.relative(path.dirname(absolute), linkpath).replaceAll(path.sep, '/') || '.';
}
