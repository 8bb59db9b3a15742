// esbuild knows no types, so it cannot emit the metadata that Nest and TypeORM read. TypeScript itself does that first.
import { createRequire } from 'node:module';
import path from 'node:path';
import type TypeScript from 'typescript';
import { tsconfigOf } from './sources.js';

const COMMENT = /^\s*\/\*[^]*?\*\/|^\s*\/\/.*/gm;
const DECORATOR = /(^|[\s(,;{}])@[\p{L}_$(]/u;
/** In `let A = class A`, esbuild would rename the class. Without a name it takes the variable's. */
const NAMED_TWICE = /^( *let (\S+) = class) \2(?= )/gm;

/** This may be true of a file without any, which only costs time. */
export const hasDecorators = (source: string): boolean => DECORATOR.test(source.replace(COMMENT, ''));

/** The compiler takes long to load, and `import` would scan all of it for its exports first. */
const typescript = (): typeof TypeScript => createRequire(import.meta.url)('typescript') as typeof TypeScript;

/** Returns the options that keep the project's meaning and leave the rest to esbuild, if it asks for metadata. */
function optionsOf(tsconfig: string): TypeScript.CompilerOptions | undefined {
  const ts = typescript();
  const host = { ...ts.sys, readDirectory: () => [], onUnRecoverableConfigFileDiagnostic: () => undefined };
  const own = ts.getParsedCommandLineOfConfigFile(tsconfig, {}, host)?.options;
  if (!own?.emitDecoratorMetadata || !own.experimentalDecorators) return undefined;
  const { ScriptTarget, ModuleKind, ModuleResolutionKind, JsxEmit } = ts;
  const output = ['outDir', 'outFile', 'rootDir', 'sourceRoot', 'mapRoot', 'noEmit', 'noEmitOnError', 'noEmitHelpers'];
  const extras = ['sourceMap', 'declaration', 'emitDeclarationOnly', 'composite', 'incremental', 'importHelpers'];
  return {
    ...Object.fromEntries(Object.entries(own).filter(([name]) => !output.includes(name) && !extras.includes(name))),
    ...{ target: ScriptTarget.ESNext, module: ModuleKind.Preserve, moduleResolution: ModuleResolutionKind.Bundler },
    useDefineForClassFields: own.useDefineForClassFields ?? (own.target ?? ScriptTarget.ESNext) >= ScriptTarget.ES2022,
    // Unless it is given, an older project is not strict, and then `string | null` is recorded as a string.
    strictNullChecks: own.strictNullChecks ?? own.strict ?? false,
    ...{
      jsx: JsxEmit.Preserve,
      inlineSourceMap: true,
      preserveConstEnums: true,
      rewriteRelativeImportExtensions: false,
    },
    ...{ noCheck: true, types: [], lib: ['lib.es2023.d.ts'] },
  };
}

/** Compiles the files that have decorators, where their tsconfig.json has `emitDecoratorMetadata`. */
export class MetadataEmitter {
  private readonly options = new Map<string, TypeScript.CompilerOptions | undefined>();
  private readonly programs = new Map<string, TypeScript.Program>();

  constructor(
    private readonly root: string,
    private readonly sources: Set<string>,
  ) {}

  /** Returns JavaScript with a source map, or nothing if esbuild can take the file as it is. */
  emit(file: string, source: string): string | undefined {
    const tsconfig = hasDecorators(source) ? tsconfigOf(this.root, file) : undefined;
    if (tsconfig === undefined) return undefined;
    if (!this.options.has(tsconfig)) this.options.set(tsconfig, optionsOf(tsconfig));
    const options = this.options.get(tsconfig);
    if (!options) return undefined;
    let program = this.programs.get(tsconfig);
    if (!program?.getSourceFile(file)) {
      const files = [...this.sources].map((one) => path.join(this.root, one));
      const own = files.filter((one) => tsconfigOf(this.root, one) === tsconfig);
      program = typescript().createProgram([file, ...own], options, undefined, program);
      this.programs.set(tsconfig, program);
    }
    const parsed = program.getSourceFile(file);
    // TypeScript makes the best of a syntax error, which esbuild reports.
    if (!parsed || program.getSyntacticDiagnostics(parsed).length > 0) return undefined;
    let output: string | undefined;
    program.emit(parsed, (_name, text) => (output = text));
    if (output === undefined) throw new Error('TypeScript could not add the decorator metadata.');
    return output.replace(NAMED_TWICE, (whole, start: string) => start.padEnd(whole.length));
  }
}
