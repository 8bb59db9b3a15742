import path from 'node:path';
import { ALL_RUNTIMES, type RuntimeName, runtimeOfFile } from '../../api/runtimes/index.js';

/** Each tells whether a file's name points to a runtime. The strongest sign comes first. */
const SIGNS: ((runtime: (typeof ALL_RUNTIMES)[number], file: string) => boolean)[] = [
  (runtime, file) => runtime.manifests.includes(file),
  (runtime, file) => runtime === runtimeOfFile(file) && !runtime.incidental,
  (runtime, file) => runtime === runtimeOfFile(file),
];
const SHEBANG = new RegExp(`^#![^\\n]*\\b(${ALL_RUNTIMES.flatMap(({ shebangs }) => shebangs).join('|')})[\\d.]*\\b`);
const ENDINGS = [...ALL_RUNTIMES.flatMap(({ extensions }) => extensions), 'zip', 'tgz', 'tar\\.gz'];

/** A Go app may have a package.json for its styles, and a project in another language a helper in Go. */
function besideGo(found: { name: RuntimeName }[], files: string[]): RuntimeName | undefined {
  const [other, ...more] = found.filter(({ name }) => name !== 'go');
  if (more.length > 0) return undefined;
  return files.includes('go.mod') && files.some((file) => /^(cmd\/[^/]+\/)?main\.go$/.test(file)) ? 'go' : other?.name;
}

/** Returns the runtime that the files nearest to the top point to, unless they disagree. */
export function runtimeOfFiles(files: string[]): RuntimeName | undefined {
  const paths = files.map((file) => file.split('/'));
  const deepest = paths.reduce((most, parts) => Math.max(most, parts.length), 0);
  for (let depth = 1; depth <= deepest; depth++) {
    const names = paths.filter((parts) => parts.length === depth).map((parts) => parts.at(-1) ?? '');
    for (const sign of SIGNS) {
      const found = ALL_RUNTIMES.filter((runtime) => names.some((name) => sign(runtime, name)));
      if (found.length > 0) return found.length === 1 ? found[0]?.name : besideGo(found, files);
    }
  }
  return undefined;
}

export function runtimeOfShebang(head: string): RuntimeName | undefined {
  const program = SHEBANG.exec(head)?.[1] ?? '';
  return ALL_RUNTIMES.find(({ shebangs }) => shebangs.includes(program))?.name;
}

/** Returns a DNS label made from a file's or a folder's name. It is empty if nothing of the name is usable. */
export function nameOfSource(source: string): string {
  return path
    .basename(path.resolve(source))
    .replace(new RegExp(`(?<=.)\\.(${ENDINGS.join('|')})$`, 'i'), '')
    .normalize('NFKD')
    .replace(/\p{M}/gu, '')
    .toLowerCase()
    .replace(/[^a-z\d]+/g, '-')
    .slice(0, 63)
    .replace(/^-|-$/g, '');
}
