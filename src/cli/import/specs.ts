// This file finds and parses the specs in a folder, by the rules of Fission's `spec apply`.
import ignore from 'ignore';
import { existsSync, readdirSync } from 'node:fs';
import path from 'node:path';
import { type Document, LineCounter, parseAllDocuments, visit } from 'yaml';
import { messageOf } from '../../api/errors.js';
import { isJsonObject } from '../../api/json.js';
import { badInput } from '../failure.js';
import { readText } from '../input/text-file.js';
import { Fields } from './fields.js';

export const DEFAULT_NAMESPACE = 'default';
const IGNORE_FILE = '.specignore';
const MANIFEST = /^fission\.ya?ml$/;

export interface Spec {
  kind: string;
  name: string;
  namespace: string;
  /** The spec starts at this file and line. */
  place: string;
  fields: Fields;
}

/** The server keeps these for itself. They show in specs that were saved from a cluster. */
const BOOKKEEPING = ['creationTimestamp', 'generation', 'managedFields', 'resourceVersion', 'selfLink', 'uid'];

function specsIn(value: unknown, place: string): Spec[] {
  if (value === null) return [];
  const fields = new Fields(place, isJsonObject(value) ? value : {});
  const kind = fields.text('kind');
  // kubectl saves several resources as one list.
  if (kind.endsWith('List') && isJsonObject(value) && Array.isArray(value.items))
    return value.items.flatMap((item) => specsIn(item, place));
  if (!kind) return [{ kind, name: '', namespace: DEFAULT_NAMESPACE, place, fields }];
  const metadata = fields.at('metadata');
  fields.skip('apiVersion', 'status');
  metadata.skip(...BOOKKEEPING);
  const name = metadata.text('name') || fields.text('name');
  return [{ kind, name, namespace: metadata.text('namespace') || DEFAULT_NAMESPACE, place, fields }];
}

/** The field decides a value's type, so that a variable of `1.10` stays as it was typed. */
function valueOf(document: Document, place: string): unknown {
  visit(document, {
    Scalar(_key, node) {
      if (typeof node.value === 'number' || typeof node.value === 'boolean') node.value = node.source;
    },
  });
  try {
    return document.toJS();
  } catch (error) {
    throw badInput(`${place}: ${messageOf(error)}`);
  }
}

function readFile(file: string): Spec[] {
  const lineCounter = new LineCounter();
  const placeOf = (offset: number): string => `${file}:${Math.max(1, lineCounter.linePos(offset).line)}`;
  const options = { lineCounter, merge: true, stringKeys: true, prettyErrors: false, logLevel: 'error' } as const;
  return parseAllDocuments(readText(file), options).flatMap((document) => {
    const [error] = document.errors;
    if (error) throw badInput(`${placeOf(error.pos[0])}: this is not valid YAML: ${error.message}`);
    const place = placeOf(document.contents?.range[0] ?? 0);
    return specsIn(valueOf(document, place), place);
  });
}

/** Reads the specs in a folder and below it. `own` has the absolute paths that the import itself writes. */
export function readSpecs(root: string, own: string[]): Spec[] {
  const ignoreFile = path.join(root, IGNORE_FILE);
  const ignored = ignore({ ignorecase: false }).add(existsSync(ignoreFile) ? readText(ignoreFile) : '');
  const below = (folder: string): Spec[] =>
    readdirSync(path.join(root, folder), { withFileTypes: true })
      .sort((one, other) => (one.name < other.name ? -1 : 1))
      .flatMap((entry) => {
        const relative = path.posix.join(folder, entry.name);
        const file = path.join(root, relative);
        if (own.includes(path.resolve(file))) return [];
        if (entry.isDirectory()) return below(relative);
        const isSpec = /\.ya?ml$/.test(entry.name) && !entry.name.startsWith('._') && !ignored.ignores(relative);
        return isSpec ? readFile(file).filter(({ kind }) => kind || !MANIFEST.test(entry.name)) : [];
      });
  return below('');
}
