import { readdirSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { ALL_RUNTIMES } from '../../api/runtimes/index.js';
import { findNodeEntry, namedFiles } from '../../api/runtimes/node-entry.js';
import type { PackageManifest } from '../../api/runtimes/node-project.js';
import { isFile, readManifest } from '../../api/runtimes/node-workspaces.js';

/** A file comes before a folder of the same name. */
const ENDINGS = ['', ...ALL_RUNTIMES.flatMap(({ mainFiles }) => mainFiles.endings)].sort(
  (one, other) => Number(one.startsWith('/')) - Number(other.startsWith('/')),
);
const DEFAULTS = ALL_RUNTIMES.flatMap(({ mainFiles }) => mainFiles.names);

/** The server says what is wrong with a package.json that cannot be read. */
export function manifestIn(folder: string): PackageManifest {
  try {
    return readManifest(folder) ?? {};
  } catch {
    return {};
  }
}

/** An ignored script anywhere else may well hold private settings. */
const OUTPUT_FOLDER = /(^|\/)(dist|build|out|lib|\.output)\//;

/** Returns the files that the Node runtime would start a project from, with the main one first. */
function startedFiles(root: string): string[] {
  const manifest = manifestIn(root);
  const entry = findNodeEntry({
    manifest,
    isFile: (file) => isFile(path.join(root, file)),
    read: (file) => readFileSync(path.join(root, file), 'utf8'),
    list: () => readdirSync(root),
  });
  const named = namedFiles(manifest);
  // Without a name in package.json, the runtime would take a lone script, which Git may ignore for a good reason.
  const files = named.length > 0 && entry && 'file' in entry ? [entry.file, ...named] : named;
  // Beside a main file, a script that only `start` names may be the developer's own way to try it.
  const mains = namedFiles({ ...manifest, scripts: {} });
  const hasMain = firstFile(root, [...mains, 'index', 'src/index']) !== undefined;
  return hasMain ? files.filter((file) => OUTPUT_FOLDER.test(file) || mains.includes(file)) : files;
}

const RELATIVE_IMPORT = /\b(?:require|import|from)\s*\(?\s*['"](\.\.?\/[^'"]+)['"]/g;

function firstFile(root: string, stems: unknown[]): string | undefined {
  return stems
    .filter((stem) => typeof stem === 'string' && stem !== '')
    .flatMap((stem) => ENDINGS.map((ending) => path.posix.normalize(String(stem) + ending)))
    .filter((file) => !file.startsWith('../') && !file.startsWith('/'))
    .find((file) => isFile(path.join(root, file)));
}

/** Returns the file of a folder that a runtime will most likely load, and the build output that this file imports. */
export function entryFiles(root: string, entrypoint = ''): string[] {
  const withoutExport = entrypoint.replace(/[.:][^./:]*$/, '');
  const named = [entrypoint, withoutExport].flatMap((name) => [name, name.replaceAll('.', '/')]);
  const entry = firstFile(root, [...named, ...startedFiles(root), ...DEFAULTS]);
  if (entry === undefined) return [];
  const folder = path.posix.dirname(entry);
  const imported = [...readFileSync(path.join(root, entry), 'utf8').matchAll(RELATIVE_IMPORT)]
    .flatMap(([, specifier = '']) => firstFile(root, [path.posix.join(folder, specifier)]) ?? [])
    .filter((file) => /\.[cm]?js$/.test(file) && OUTPUT_FOLDER.test(file));
  return [entry, ...imported];
}
