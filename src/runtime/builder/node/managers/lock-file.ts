import { parseAllDocuments } from 'yaml';
import { objectOf, parseProjectFile } from '../../../../api/runtimes/node-workspaces.js';

/** A lock maps the name of each package from a registry to its versions. */
export type Locked = Map<string, Set<string>>;

/** Returns the version that a yarn.lock of any Yarn gives to each `name@range`. */
export function yarnEntries(text: string): Map<string, string> {
  const entries = [...text.matchAll(/^([^\s#].*):\r?\n(?: .*\r?\n)*? {2}version:? "?([^"\s]+)/gm)];
  return new Map(
    entries.flatMap(([, keys = '', version = '']) =>
      keys.split(', ').map((key): [string, string] => [key.replaceAll('"', ''), version]),
    ),
  );
}

/** Later versions of pnpm put a document about pnpm itself before the project's. */
function pnpmPackages(text: string): [string, unknown][] {
  const documents = parseAllDocuments(text);
  const [error] = documents.flatMap(({ errors }) => errors);
  if (error) throw error;
  const { lockfileVersion, packages } = objectOf(documents.at(-1)?.toJS({ maxAliasCount: 0 }));
  if (lockfileVersion === undefined) throw new Error('it has no lockfileVersion');
  return Object.keys(objectOf(packages)).map((key) => {
    const [, name = key, version] = /^\/?((?:@[^/]+\/)?[^@/]+)[@/]([^(_]+)/.exec(key) ?? [];
    return [name, version];
  });
}

function npmPackages(text: string): [string, unknown][] {
  const { packages, dependencies, lockfileVersion } = objectOf(JSON.parse(text));
  if ((packages ?? dependencies ?? lockfileVersion) === undefined) throw new Error('it has no lockfileVersion');
  return Object.entries(objectOf(packages ?? dependencies)).flatMap(([key, entry]): [string, unknown][] =>
    packages && !key.includes('node_modules/') ? [] : [[key.replace(/.*node_modules\//, ''), objectOf(entry).version]],
  );
}

function yarnPackages(text: string): [string, unknown][] {
  // Yarn would merge the two sides as it sees fit.
  if (/^<{7} /m.test(text)) throw new Error('it has the markers of a merge conflict');
  const stray = text.split(/\r?\n/).findIndex((line) => /^[^\s#?:].*[^:\s]\s*$/.test(line));
  if (stray >= 0) throw new Error(`line ${stray + 1} starts no entry`);
  return [...yarnEntries(text)].map(([key, version]) => [key.replace(/(?<=.)@.*/, ''), version]);
}

/** Refuses a damaged lock file, which a package manager may take for a missing one. */
export function readLock(root: string, file: string): Locked {
  const parser = file.endsWith('.json') ? npmPackages : file.endsWith('.yaml') ? pnpmPackages : yarnPackages;
  const locked: Locked = new Map();
  for (const [name, version] of parseProjectFile(root, file, parser) ?? []) {
    if (typeof version !== 'string' || !/^\d+\./.test(version) || version.endsWith('use.local')) continue;
    locked.set(name, (locked.get(name) ?? new Set<string>()).add(version));
  }
  return locked;
}

/** Returns a package that two locks give different versions, or one of `wanted` that only one of them has. */
export function disagreement(one: Locked, other: Locked, wanted: string[]): string | undefined {
  const versions = (lock: Locked, name: string): string => [...(lock.get(name) ?? [])].sort().join();
  const shared = [...one.keys()].filter((name) => other.has(name));
  return [...wanted, ...shared].find((name) => versions(one, name) !== versions(other, name));
}
