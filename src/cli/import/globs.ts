// Fission makes an archive of whatever its globs match. Each match lies at the top of it, under its own last name.
import { cpSync, existsSync, mkdirSync, readdirSync, realpathSync, statSync } from 'node:fs';
import path from 'node:path';
import { badInput } from '../failure.js';

const TOKEN = /\\.|\[\^?(?:\\.|[^\]\\])+\]|./gsu;
const literal = (character: string): string => `\\u{${(character.codePointAt(0) ?? 0).toString(16)}}`;

function translate(token: string): string {
  if (token === '*' || token === '?') return token === '*' ? '.*' : '.';
  if (token.startsWith('[') && token.length > 1)
    return token.replace(/\\(.)/gsu, (_match, character: string) => literal(character));
  return literal(token.replace(/^\\(?=.)/su, ''));
}

/** Reads a part of a path as Go does: `*` matches a leading dot too, `**` is `*`, and braces are plain text. */
function matcherOf(part: string): RegExp {
  try {
    return new RegExp(`^${(part.replace(/\*+/g, '*').match(TOKEN) ?? []).map(translate).join('')}$`, 'su');
  } catch {
    throw badInput(`${part} is not a valid glob.`);
  }
}

export const isFolder = (file: string): boolean => existsSync(file) && statSync(file).isDirectory();

/** Returns the absolute paths that a glob matches, in the order of their names. */
export function expandGlob(root: string, glob: string): string[] {
  const parts = (path.sep === '/' ? glob : glob.replaceAll(path.sep, '/')).split('/');
  const step = (folder: string, part: string): string[] => {
    if (!/[*?[\\]/.test(part)) return [path.join(folder, part)];
    const matcher = matcherOf(part);
    const names = isFolder(folder) ? readdirSync(folder).sort() : [];
    return names.filter((name) => matcher.test(name)).map((name) => path.join(folder, name));
  };
  const start = path.isAbsolute(glob) ? `${parts.shift() ?? ''}${path.sep}` : path.resolve(root);
  return parts.reduce((found, part) => found.flatMap((folder) => step(folder, part)), [start]).filter(existsSync);
}

/** Copies the matches into a folder as the archive would hold them. `keeps` gets each path on disk and in the folder. */
export function gather(matches: string[], folder: string, keeps: (file: string, inside: string) => boolean): void {
  mkdirSync(folder, { recursive: true });
  for (const match of matches) {
    const real = realpathSync(match);
    const filter = (from: string, to: string): boolean =>
      keeps(path.join(match, path.relative(real, from)), path.relative(folder, to));
    cpSync(real, path.join(folder, path.basename(match)), { recursive: true, verbatimSymlinks: true, filter });
  }
}
