import path from 'node:path';
import type { RuntimeName } from '../../api/resources/defaults.js';

/** The strongest signs come first. */
const SIGNS: [RegExp, RuntimeName][][] = [
  [
    [/^package\.json$/, 'node'],
    [/^(requirements\.txt|pyproject\.toml)$/, 'python'],
  ],
  [
    [/\.[cm]?[jt]s$/i, 'node'],
    [/\.py$/i, 'python'],
  ],
  [[/\.(sh|bash)$/i, 'shell']],
];

/** The runtime that the files nearest to the top point to, unless they disagree. */
export function runtimeOfFiles(files: string[]): RuntimeName | undefined {
  const paths = files.map((file) => file.split('/'));
  const deepest = paths.reduce((most, parts) => Math.max(most, parts.length), 0);
  for (let depth = 1; depth <= deepest; depth++) {
    const names = paths.filter((parts) => parts.length === depth).map((parts) => parts.at(-1) ?? '');
    for (const signs of SIGNS) {
      const found = signs.filter(([pattern]) => names.some((name) => pattern.test(name)));
      if (found.length > 0) return found.length === 1 ? found[0]?.[1] : undefined;
    }
  }
  return undefined;
}

export function runtimeOfShebang(head: string): RuntimeName | undefined {
  const program = /^#![^\n]*\b(node|python|(?:ba|da|z)?sh)[\d.]*\b/.exec(head)?.[1];
  return program?.endsWith('sh') ? 'shell' : (program as RuntimeName | undefined);
}

/** A DNS label made from a file's or a folder's name; empty if nothing of it is usable. */
export function nameOfSource(source: string): string {
  return path
    .basename(path.resolve(source))
    .replace(/(?<=.)\.([cm]?[jt]s|py|sh|bash|zip|tgz|tar\.gz)$/i, '')
    .normalize('NFKD')
    .replace(/\p{M}/gu, '')
    .toLowerCase()
    .replace(/[^a-z\d]+/g, '-')
    .slice(0, 63)
    .replace(/^-|-$/g, '');
}
