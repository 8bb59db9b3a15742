import { afterEach, beforeEach } from '@jest/globals';
import { mkdirSync, realpathSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { makeTempFolder, removeFolder } from './processes.mjs';

/** A new folder for each test. The result gives paths in it. */
export function useScratch(): (...parts: string[]) => string {
  let folder: string;
  beforeEach(() => void (folder = realpathSync(makeTempFolder())));
  afterEach(() => removeFolder(folder));
  return (...parts) => path.join(folder, ...parts);
}

export function writeFiles(folder: string, files: Record<string, string | Buffer>) {
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(path.dirname(path.join(folder, name)), { recursive: true });
    writeFileSync(path.join(folder, name), content);
  }
}
