import { expect } from '@jest/globals';
import { existsSync, readdirSync, statSync } from 'node:fs';
import path from 'node:path';
import { convertSpecs, manifestOf } from '../../src/cli/import/import.js';
import { YamlFile } from '../../src/cli/manifest/document.js';
import { specFile } from './fission-specs.js';
import { useScratch, writeFiles } from './scratch.js';

/** Matches a list of notes, each by a part of it. */
export const lines = (...parts: string[]) => parts.map((part) => expect.stringContaining(part));

/** Gives a function that imports specs in a new project, and returns the fission.yaml as `apply` reads it. */
export function useImport() {
  const scratch = useScratch();
  return async (documents: object[], files: Record<string, string | Buffer> = { 'hello.js': '//' }) => {
    const [root, folder] = [scratch('shop'), scratch('shop', 'specs')];
    writeFiles(root, { 'specs/all.yaml': specFile(...documents), ...files });
    const places = { root, file: path.join(folder, 'fission.yaml'), saved: path.join(folder, 'imported') };
    const conversion = await convertSpecs(folder, places);
    for (const write of conversion.writes) write();
    const manifest = new YamlFile(places.file, await manifestOf(conversion)).value as any;
    const filesBelow = (source: string) =>
      readdirSync(source, { recursive: true, encoding: 'utf8' })
        .filter((name) => existsSync(path.join(source, name)) && statSync(path.join(source, name)).isFile())
        .sort();
    return {
      ...manifest,
      notes: [...conversion.notes].map((note) =>
        note.replaceAll(`${root}/`, '').replaceAll(path.relative('', root), '.'),
      ),
      sourceOf: (name: string) => path.join(folder, manifest.functions[name].source),
      filesOf: (name: string) => filesBelow(path.join(folder, manifest.functions[name].source)),
    };
  };
}
