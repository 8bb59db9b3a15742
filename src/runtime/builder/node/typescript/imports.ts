import type { Plugin } from 'esbuild';
import { existsSync, realpathSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import path from 'node:path';
import { compiledName, isTypeScriptSource } from '../../../../api/runtimes/node-project.js';
import { relativePath } from '../files.js';
import type { MetadataEmitter } from './decorators.js';

const OWN_LOOKUP = Symbol('own lookup');
/** This matches the start of an import whose relative path is put together while the function runs. */
const COMPUTED_IMPORT = /\b(?:import|require)\(\s*(?=`\.[^`]*\$\{|(['"])\.[^'"]*\1\s*\+)/g;

/** Returns the TypeScript of a sibling in a monorepo, which is reached through a link in node_modules. */
function linkedSource(project: string, file: string): string | undefined {
  if (!relativePath(project, file).includes('node_modules/')) return undefined;
  // There esbuild prefers a file that has been compiled already.
  const source = realpathSync(file).replace(/\.([cm]?)js$/, '.$1ts');
  return isTypeScriptSource(relativePath(project, source)) && existsSync(source) ? source : undefined;
}

/**
 * Keeps each file a module of its own, and spells its imports as Node needs them: `./x`, `./x.ts`, `./folder` and the
 * `paths` of tsconfig.json become relative paths to compiled files. `found` hears of each TypeScript file imported.
 */
export function rewriteImports(project: string, found: (source: string) => void, metadata: MetadataEmitter): Plugin {
  return {
    name: 'imports',
    setup(build) {
      build.onLoad({ filter: /\.[cm]?tsx?$/ }, async ({ path: file }) => {
        const source = await readFile(file, 'utf8');
        const emitted = metadata.emit(file, source);
        // esbuild would tie such an import to the files that exist before compiling, unless its start is unknown.
        const contents = (emitted ?? source).replace(COMPUTED_IMPORT, '$&String() + ');
        if (emitted !== undefined) return { contents, loader: file.endsWith('x') ? 'jsx' : 'js' };
        return contents === source ? undefined : { contents, loader: 'default' };
      });
      build.onResolve({ filter: /./ }, async ({ path: name, pluginData, kind, importer, resolveDir }) => {
        if (kind === 'entry-point' || pluginData === OWN_LOOKUP) return undefined;
        const target = await build.resolve(name, { kind, importer, resolveDir, pluginData: OWN_LOOKUP });
        const asWritten = { path: name, external: true };
        // The compiler reports a missing file with its line. A package may be optional, or built into Node.
        if (target.errors.length > 0) return name.startsWith('.') ? undefined : asWritten;
        if (target.external) return asWritten;
        const file = linkedSource(project, target.path) ?? target.path;
        const inProject = relativePath(project, file);
        if (/^\.\.\/|(^|\/)node_modules\//.test(inProject)) return asWritten;
        // JSON is inlined, since an ES module can import it only with an attribute.
        if (inProject.endsWith('.json')) return undefined;
        if (compiledName(inProject) !== inProject) found(inProject);
        const relative = relativePath(path.dirname(importer), compiledName(file));
        return { path: relative.startsWith('../') ? relative : `./${relative}`, external: true };
      });
    },
  };
}
