import { build, type BuildFailure, type BuildOptions, type Format, type Message } from 'esbuild';
import { existsSync } from 'node:fs';
import path from 'node:path';
import { compiledName } from '../../../../api/runtimes/node-project.js';
import { readManifest } from '../../../../api/runtimes/node-workspaces.js';
import { TemporaryEdits } from '../files.js';
import { MetadataEmitter } from './decorators.js';
import { rewriteImports } from './imports.js';
import { tsconfigOf } from './sources.js';

const MAX_ERRORS_SHOWN = 10;
const NEEDS_MODULE = /^(Top-level await is currently not supported|"import\.meta" is not available)/;

/** Compiles each x.ts to x.js beside it, with a source map, and checks no types. */
export async function compileTypeScript(project: string, sources: Set<string>): Promise<void> {
  const edits = new TemporaryEdits(project);
  // Otherwise the tsconfig.json of whatever project holds the data folder would apply.
  const hasTsconfig = [...sources].some((file) => tsconfigOf(project, file));
  if (hasTsconfig && !existsSync(path.join(project, 'tsconfig.json'))) edits.write('tsconfig.json', '{}');
  const plugin = rewriteImports(project, (source) => sources.add(source), new MetadataEmitter(project, sources));
  const options = { plugins: [plugin], ...(!hasTsconfig && { tsconfigRaw: {} }) };
  let messages = await compileAll(project, sources, options, 'cjs');
  // Where no package.json names a type, CommonJS accepts the most. Node tells an ES module by its syntax.
  if ([...messages.errors, ...messages.warnings].some(({ text }) => NEEDS_MODULE.test(text))) {
    messages = await compileAll(project, sources, options, 'esm');
  }
  edits.undo();
  for (const warning of new Set(messages.warnings.map(describe))) console.log(`Warning: ${warning}`);
  const errors = [...new Set(messages.errors.map(describe))];
  if (errors.length > 0) throw new Error(errors.slice(0, MAX_ERRORS_SHOWN).join('\n'));
  console.log(`Compiled ${sources.size} TypeScript ${sources.size === 1 ? 'file' : 'files'}.`);
}

type Messages = Pick<BuildFailure, 'errors' | 'warnings'>;

/** Adds what the sources import to `sources`, until all of it is compiled. */
async function compileAll(
  project: string,
  sources: Set<string>,
  options: BuildOptions,
  untyped: Format,
): Promise<Messages> {
  const messages: Messages = { errors: [], warnings: [] };
  for (let done = 0; done < sources.size;) {
    const batches = new Map<string, { format: Format; ending: string; files: string[] }>();
    for (const file of [...sources].slice(done)) {
      const kind = { format: formatOf(project, file) ?? untyped, ending: path.extname(compiledName(file)) };
      const batch = batches.get(kind.format + kind.ending) ?? { ...kind, files: [] };
      batch.files.push(`./${file}`);
      batches.set(kind.format + kind.ending, batch);
    }
    done = sources.size;
    for (const { format, ending, files } of batches.values()) {
      const { errors, warnings } = await build({
        ...{ absWorkingDir: project, entryPoints: files, outbase: '.', outdir: '.', outExtension: { '.js': ending } },
        ...{ format, platform: 'node', target: `node${process.versions.node}`, sourcemap: true, sourcesContent: false },
        // Bundling is on only so that imports get resolved; the plugin keeps them external.
        ...{ bundle: true, treeShaking: false, preserveSymlinks: true, logLevel: 'silent', ...options },
      }).catch(messagesOf);
      messages.errors.push(...errors);
      messages.warnings.push(...warnings);
    }
  }
  return messages;
}

function messagesOf(failure: unknown): Messages {
  if (failure instanceof Error && 'errors' in failure) return failure as BuildFailure;
  throw failure;
}

/** Follows Node's rule, by which the file's ending decides, or else the `type` of the nearest package.json. */
function formatOf(project: string, file: string): Format | undefined {
  if (/\.[cm]ts$/.test(file)) return file.endsWith('.mts') ? 'esm' : 'cjs';
  const folder = path.posix.dirname(file);
  const manifest = readManifest(project, folder);
  if (!manifest) return folder === '.' ? undefined : formatOf(project, `${folder}.ts`);
  if (manifest.type === 'module') return 'esm';
  return manifest.type === 'commonjs' ? 'cjs' : undefined;
}

function describe({ location, text }: Message): string {
  return location ? `${location.file}:${location.line}:${location.column + 1}: ${text}` : text;
}
