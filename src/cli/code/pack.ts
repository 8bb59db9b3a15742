import { createWriteStream, type Stats } from 'node:fs';
import { pipeline } from 'node:stream/promises';
import { Pack } from 'tar';

/** Tools that build zip files refuse a date before 1980. */
const FIXED_TIME = new Date('2000-01-01T00:00:00Z');

/** Writes a tar.gz whose bytes depend only on the files' names, contents and executable bits. */
export async function pack(root: string, files: string[], target: string): Promise<void> {
  const archive = new Pack({
    cwd: root,
    gzip: true,
    portable: true,
    strict: true,
    mtime: FIXED_TIME,
    filter(_file, entry) {
      // The header is made from this object. Package managers hard-link their files, which tar would record.
      const stats = entry as Stats;
      stats.mode = (stats.mode & ~0o7777) | (stats.mode & 0o100 ? 0o755 : 0o644);
      stats.nlink = 1;
      return true;
    },
  });
  const written = pipeline(archive, createWriteStream(target));
  for (const file of files) archive.add(file);
  archive.end();
  await written;
}
