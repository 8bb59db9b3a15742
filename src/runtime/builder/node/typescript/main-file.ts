import { existsSync } from 'node:fs';
import path from 'node:path';
import { isJsonObject } from '../../../../api/json.js';
import { compiledName, isTypeScriptSource, type PackageManifest } from '../../../../api/runtimes/node-project.js';
import { readManifest } from '../../../../api/runtimes/node-workspaces.js';
import { manifestText, writeManifest } from '../files.js';

/** Node follows these keys of `exports`. The others, such as `types`, are for tools. */
const FOLLOWED_BY_NODE = /^([.#].*|node|import|require|module-sync|default)$/;

function mapTargets(targets: unknown, change: (file: string) => string): unknown {
  if (typeof targets === 'string') return change(targets);
  if (Array.isArray(targets)) return targets.map((target) => mapTargets(target, change));
  if (!isJsonObject(targets)) return targets;
  return Object.fromEntries(
    Object.entries(targets).map(([key, value]) => [
      key,
      FOLLOWED_BY_NODE.test(key) ? mapTargets(value, change) : value,
    ]),
  );
}

const isSource = (target: string): boolean => isTypeScriptSource(path.posix.normalize(target));

/** Tells whether a package gives TypeScript to whoever imports it. */
export function exportsSource({ main, exports }: PackageManifest): boolean {
  const targets: string[] = [];
  mapTargets(exports ?? main, (file) => (targets.push(file), file));
  return targets.some(isSource);
}

/** A package.json often names TypeScript, or a file in a `dist` that its own compiler would fill, or nothing at all. */
export function pointAtOutput(folder: string, sources: string[]): void {
  const manifest = readManifest(folder) ?? {};
  const compiled = sources.map(compiledName);
  const has = (file: string): boolean => existsSync(path.join(folder, file));
  const find = (name: string): string | undefined =>
    compiled.find((file) => [compiledName(name), `${name}.js`, `${name}/index.js`].includes(file));
  const standIn = (file: string): string | undefined => {
    const inner = file.slice(file.indexOf('/') + 1);
    return has(file) ? undefined : (find(`src/${inner}`) ?? find(inner));
  };
  const pointed = (target: string): string => {
    if (isSource(target)) return compiledName(target);
    const file = path.posix.normalize(target);
    const [top = ''] = file.split('/');
    if (file.includes('*')) return has(top) || !has('src') || top === file ? target : `./src${file.slice(top.length)}`;
    const found = target.startsWith('./') ? standIn(file) : undefined;
    return found === undefined ? target : `./${found}`;
  };

  const main = path.posix.normalize(typeof manifest.main === 'string' ? manifest.main : 'index.js');
  const hasIndex = manifest.main === undefined && ['js', 'mjs', 'cjs'].some((ending) => has(`index.${ending}`));
  const found = isSource(main) ? compiledName(main) : find(main) || hasIndex ? undefined : standIn(main);
  const changed = {
    ...manifest,
    main: found ?? manifest.main,
    exports: mapTargets(manifest.exports, pointed),
    imports: mapTargets(manifest.imports, pointed),
  };
  if (manifestText(changed) !== manifestText(manifest)) writeManifest(folder, changed);
}
