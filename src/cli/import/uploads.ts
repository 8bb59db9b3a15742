// This file finds the `source` for an ArchiveUploadSpec: the user's own file or folder, or else a copy.
import ignore from 'ignore';
import path from 'node:path';
import { deployedFolder } from '../code/code.js';
import { withSlashes } from '../code/git.js';
import { type Conversion, LeftOut } from './conversion.js';
import { expandGlob, gather, isFolder } from './globs.js';
import type { Spec } from './specs.js';

export interface Wanted {
  /** Code that has no file or folder of its own is put in this empty place. */
  scratch: string;
  entrypoint: string;
  build: boolean;
}

export interface Found {
  source: string;
  entrypoint: string;
  /** This says what the source is, if it is not the user's own file or folder. */
  madeFrom?: string;
}

type Keeps = (file: string, inside: string) => boolean;

/** A pattern may start at the root, as those of `include` do, or at the top of the archive. */
function exclusion(upload: Spec, root: string): (file: string, inside: string) => boolean {
  const patterns = upload.fields.texts('exclude').map((glob) => path.posix.join('/', glob).replace(/(?<=.)\/$/, ''));
  const rules = ignore({ ignorecase: false, allowRelativePaths: true }).add(patterns);
  return (file, inside) => [path.relative(root, file), inside].some((name) => name && rules.ignores(withSlashes(name)));
}

/** Tells whether a deploy of this folder would upload nothing that the archive lacks. */
function covers(folder: string, matches: string[], keeps: Keeps, { build }: Wanted, leaveOut: string[]): boolean {
  const isInArchive = (name: string): boolean => {
    const file = path.join(folder, name);
    const match = matches.find((candidate) => file === candidate || file.startsWith(candidate + path.sep));
    return match !== undefined && keeps(file, path.relative(path.dirname(match), file));
  };
  const deployed = deployedFolder(folder, { build, leaveOut });
  // Most folders fail at their top, which spares a walk through a whole project.
  const isStranger = (file: string): boolean =>
    !matches.some((match) => file === match || match === folder) &&
    !deployed.ignores(path.basename(file), isFolder(file));
  return !expandGlob(folder, '*').some(isStranger) && deployed.files().every(isInArchive);
}

function matchesOf(conversion: Conversion, upload: Spec, root: string): string[] {
  const globs = upload.fields.texts('include');
  const found = globs.map((glob) => expandGlob(root, glob));
  const missing = globs.filter((_glob, index) => found[index]?.length === 0).join(', ');
  const where = path.relative('', root) || 'this folder';
  if (found.flat().length === 0)
    throw new LeftOut(`nothing in ${where} matches ${missing || 'its archive'}. If a script makes that, run it first.`);
  if (missing) conversion.note(upload, `nothing in ${where} matches ${missing}.`);
  return [...new Set(found.flat())];
}

export function findUpload(conversion: Conversion, upload: Spec, wanted: Wanted): Found {
  const { entrypoint, scratch } = wanted;
  const { places } = conversion;
  const root = path.resolve(places.root, upload.fields.text('rootdir'));
  const own = [places.file, places.saved].map((file) => path.resolve(file));
  const excludes = exclusion(upload, root);
  if (upload.fields.has('exclude'))
    conversion.note(upload, 'its exclude list is applied, although Fission itself uploads those files too.');
  const keeps: Keeps = (file, inside) =>
    !own.includes(file) && path.basename(file) !== '.git' && !excludes(file, inside);
  const matches = matchesOf(conversion, upload, root).filter((match) => keeps(match, path.basename(match)));
  const [first] = matches;
  if (first === undefined) throw new LeftOut(`the archive ${upload.name} excludes all that it includes.`);
  if (matches.length === 1 && !isFolder(first)) return { source: first, entrypoint };

  const name = path.basename(first);
  if (matches.length > 1) {
    const parent = path.dirname(first);
    const areSiblings = matches.every((match) => path.dirname(match) === parent);
    if (areSiblings && covers(parent, matches, keeps, wanted, own)) return { source: parent, entrypoint };
  } else if (!`${entrypoint}.`.startsWith(`${name}.`) && covers(first, matches, keeps, wanted, own)) {
    // An entrypoint such as `app.main` would need the folder's own name, since it imports the folder as a package.
    return {
      source: first,
      entrypoint: entrypoint.startsWith(`${name}/`) ? entrypoint.slice(name.length + 1) : entrypoint,
    };
  }
  gather(matches, scratch, keeps);
  return { source: scratch, entrypoint, madeFrom: `a copy of ${upload.fields.texts('include').join(', ')}` };
}
