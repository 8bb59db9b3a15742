// This file decides which TypeScript the builder compiles itself, because no build of the project's own does.
import { readFileSync } from 'node:fs';
import path from 'node:path';
import { findNodeEntry, findScript, namedFiles, type NodeProject } from '../../../../api/runtimes/node-entry.js';
import { compiledName, isTypeScriptSource } from '../../../../api/runtimes/node-project.js';
import { tsconfigBases } from '../../../../api/runtimes/node-tsconfig.js';
import { isFile, type Package } from '../../../../api/runtimes/node-workspaces.js';
import { namesIn } from '../files.js';
import type { Project } from '../project.js';
import { hasOwnBuild } from '../scripts.js';
import { hasDecorators } from './decorators.js';
import { exportsSource, pointAtOutput } from './main-file.js';
import { findSources } from './sources.js';

/** An entrypoint is a file, or a file and an export, or only an export. */
const entrypointNames = ({ entrypoint }: Project): string[] =>
  entrypoint === undefined ? [] : [entrypoint, entrypoint.replace(/\.[^./]*$/, '')];

/** Adds the files that are run by name, since tsconfig.json need not list them. */
function sourcesOf(project: Project, one: Package): string[] {
  const names = [...(one === project.app ? entrypointNames(project) : []), ...namedFiles(one.manifest)];
  const named = names
    .flatMap((name) => [name, `${name}.ts`, `${name}/index.ts`])
    .map((file) => path.posix.normalize(file))
    .filter((file) => isTypeScriptSource(file) && !file.startsWith('../'))
    .filter((file) => isFile(path.join(project.root, one.folder, file)));
  return [...new Set([...findSources(project, one), ...named])];
}

/** Returns what the runtime would start, if these sources were compiled. */
function entryWith(project: Project, sources: string[]): string | undefined {
  const folder = path.join(project.root, project.app.folder);
  const origins = new Map(sources.map((file) => [compiledName(file), file]));
  const files: NodeProject = {
    manifest: project.app.manifest,
    isFile: (file) => origins.has(file) || (!isTypeScriptSource(file) && isFile(path.join(folder, file))),
    read: (file) => readFileSync(path.join(folder, origins.get(file) ?? file), 'utf8'),
    list: () => [...new Set([...namesIn(folder), ...[...origins.keys()].filter((file) => !file.includes('/'))])],
  };
  const named = entrypointNames(project).map((name) => findScript(files, name));
  return named.find(Boolean) ?? JSON.stringify(findNodeEntry(files));
}

/** A build may only check types or generate code, and leave the running of TypeScript to a tool such as tsx. */
function runsSource(project: Project, one: Package, sources: string[]): boolean {
  if (!hasOwnBuild(project, one)) return true;
  if (one !== project.app) return exportsSource(one.manifest);
  return !project.hasCommand && entryWith(project, sources) !== entryWith(project, []);
}

/** A tsconfig.json may take its options from a development package, and the code would silently differ without them. */
export function needsDevelopmentBase(project: Project): boolean {
  const { root, top, members, served } = project;
  return served.some((one) => {
    const development = { ...top.manifest.devDependencies, ...one.manifest.devDependencies };
    const { packages } = tsconfigBases(root, path.posix.join(one.folder, 'tsconfig.json'));
    const bases = packages.filter((name) => name in development);
    if (bases.length === 0) return false;
    if (members.some(({ manifest }) => bases.includes(String(manifest.name)))) return true;
    return sourcesOf(project, one).some((file) =>
      hasDecorators(readFileSync(path.join(root, one.folder, file), 'utf8')),
    );
  });
}

/** Compiles the TypeScript that the app and its siblings would run as it is. */
export async function compileSources(project: Project): Promise<void> {
  const chosen = project.served
    .map((one) => ({ one, sources: sourcesOf(project, one) }))
    .filter(({ one, sources }) => sources.length > 0 && runsSource(project, one, sources));
  if (chosen.length === 0) return;
  const all = new Set(chosen.flatMap(({ one, sources }) => sources.map((file) => path.posix.join(one.folder, file))));
  await (await import('./compile.js')).compileTypeScript(project.root, all);
  for (const { one } of chosen) {
    const own = [...all].map((file) => path.posix.relative(one.folder, file)).filter((file) => !file.startsWith('../'));
    pointAtOutput(path.join(project.root, one.folder), own);
  }
}
