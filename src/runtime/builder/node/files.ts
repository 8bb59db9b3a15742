import { existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import type { PackageManifest } from '../../../api/runtimes/node-project.js';

export const manifestText = (manifest: PackageManifest): string => `${JSON.stringify(manifest, undefined, 2)}\n`;

export function writeManifest(folder: string, manifest: PackageManifest): void {
  writeFileSync(path.join(folder, 'package.json'), manifestText(manifest));
}

/** Returns the path of a file from the project's folder, with forward slashes. */
export function relativePath(from: string, file: string): string {
  return path.relative(from, file).replaceAll(path.sep, '/');
}

/** Returns the names in a folder, which need not exist. */
export const namesIn = (folder: string): string[] => (existsSync(folder) ? readdirSync(folder).sort() : []);

/** Returns the paths of the files below a folder, but for those of installed packages. */
export function filesBelow(root: string, folder = '.'): string[] {
  return readdirSync(path.join(root, folder), { withFileTypes: true }).flatMap((entry) => {
    const file = path.posix.join(folder, entry.name);
    if (entry.isFile()) return [file];
    return entry.isDirectory() && entry.name !== 'node_modules' ? filesBelow(root, file) : [];
  });
}

/** Changes a project's files for the sake of a tool, and puts them back afterwards. */
export class TemporaryEdits {
  private readonly originals = new Map<string, Buffer | undefined>();

  constructor(private readonly root: string) {}

  /** Notes a file that the tool itself may write. */
  protect(file: string): void {
    const whole = path.join(this.root, file);
    if (!this.originals.has(whole)) this.originals.set(whole, existsSync(whole) ? readFileSync(whole) : undefined);
  }

  write(file: string, text: string): void {
    this.protect(file);
    writeFileSync(path.join(this.root, file), text);
  }

  undo(): void {
    for (const [file, bytes] of this.originals) {
      if (bytes) writeFileSync(file, bytes);
      else rmSync(file, { force: true });
    }
  }
}
