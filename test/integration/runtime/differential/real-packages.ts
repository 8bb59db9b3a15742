import { existsSync, readdirSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { root } from '../../../../scripts/lib/checkout.mjs';
import type { AppFiles } from './app.js';

/** Builds for browsers and bundlers would only make the archive slow to write. */
const isLoadable = (file: string) =>
  /\.([cm]?js|json|node)$/.test(file) && !/(^|\/)(node_modules|test|build\/(esm|esnext))\//.test(file);

function findPackage(name: string, from: string): string | undefined {
  const folder = path.join(from, 'node_modules', name);
  if (existsSync(folder)) return folder;
  return path.relative(root, from) === '' ? undefined : findPackage(name, path.dirname(from));
}

/** Packages of this checkout with all that they depend on, as an uploaded `node_modules` has them. */
export function realPackages(...names: string[]): AppFiles {
  const files: AppFiles = {};
  const folders = new Set(names.map((name) => path.join(root, 'node_modules', name)));
  for (const folder of folders) {
    const manifest = JSON.parse(readFileSync(path.join(folder, 'package.json'), 'utf8'));
    for (const name of Object.keys({ ...manifest.dependencies, ...manifest.optionalDependencies })) {
      const found = findPackage(name, folder);
      if (found) folders.add(found);
    }
    for (const entry of readdirSync(folder, { recursive: true, withFileTypes: true })) {
      const file = path.join(entry.parentPath, entry.name);
      if (!entry.isFile() || !isLoadable(path.relative(folder, file))) continue;
      files[path.relative(root, file)] = readFileSync(file);
    }
  }
  return files;
}
