import { readFileSync } from 'node:fs';
import path from 'node:path';
import { go } from './toolchain.js';

export interface Package {
  /** This is relative to the project, with forward slashes. */
  folder: string;
  name: string;
  importPath: string;
  /** This maps the path of each source file to its text. */
  sources: Map<string, string>;
}

/** Lists the module's own packages, with the files that Go would compile on this system. */
export function listPackages(project: string): Package[] {
  const format =
    '{{.Dir}}\t{{.Name}}\t{{.ImportPath}}{{range .GoFiles}}\t{{.}}{{end}}{{range .CgoFiles}}\t{{.}}{{end}}';
  const lines = go(project, ['list', '-e', '-find', '-f', format, './...'], 'Go could not read the module.');
  return lines
    .split(/\r?\n/)
    .map((line) => line.split('\t'))
    .filter((fields) => fields.length > 3)
    .map(([folder = '', name = '', importPath = '', ...files]) => ({
      ...{ name, importPath },
      folder: path.relative(project, folder).replaceAll(path.sep, '/') || '.',
      sources: new Map(files.map((file) => [path.join(folder, file), readFileSync(path.join(folder, file), 'utf8')])),
    }));
}
