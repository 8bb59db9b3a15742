// This file names every part of Node that is used but has no public API. Node has no way to give an ES module a code
// cache before version 22, and none in any version that survives a change of the file's path.
import type { Module } from 'node:module';
import { NODE_RUNTIME_FLAG as FLAG } from '../../../api/protocol/runtime.js';
import type { LexedExports } from '../../pack/format.js';
import { modules } from '../builtins.js';

export const NODE_MAJOR = Number.parseInt(process.versions.node, 10);
/** An internal that is called wrongly can abort the process, so a release line must be tested before it is listed. */
const KNOWN_MAJORS = [20, 22, 24];

export interface ModuleWrap {
  sourceMapURL?: string;
  sourceURL?: string;
  createCachedData(): Buffer;
}

export interface Resolved {
  url: string;
  format?: string | null | undefined;
}

export interface EsmLoader {
  import(specifier: string, parentUrl: string, attributes: unknown, phase: unknown): Promise<unknown>;
  importMetaInitialize(meta: object, context: { url: string }): unknown;
  load: (url: string, context: { format?: unknown; importAttributes?: object }) => unknown;
  /** This is the signature that Node 24 has. */
  resolveSync: (parentUrl: string | undefined, request: { specifier: unknown }, ...rest: unknown[]) => Resolved;
}

/** This adds the members that Node's types leave out. */
export type CommonJsModule = Module &
  Record<symbol, unknown> & { _compile: (source: string, filename: string, format?: string) => unknown };

export interface CommonJsLoader {
  prototype: CommonJsModule;
  builtinModules: readonly string[];
  globalPaths: string[];
  wrap: unknown;
  wrapper: string[];
  _extensions: Record<string, unknown> & { '.js': (module: CommonJsModule, filename: string) => void };
  _findPath: unknown;
  _load: (request: string, parent: null, isMain: true) => unknown;
  _nodeModulePaths: (folder: string) => string[];
  _resolveFilename: (request: string, parent?: Module | null, isMain?: boolean, options?: object) => string;
}

interface BuiltinModule {
  constructor: Record<'canBeRequiredByUsers' | 'canBeRequiredWithoutScheme', (id: unknown) => boolean>;
  compileForPublicLoader: (this: { id: string }) => unknown;
}

interface InternalModules {
  'test/binding': { internalBinding<K extends keyof Bindings>(name: K): Bindings[K] };
  errors: { codes: { ERR_MODULE_NOT_FOUND: new (name: string, base: string, exactUrl: null) => Error } };
  'modules/helpers': {
    makeRequireFunction(module: Module): unknown;
    loadBuiltinModule(id: string, request: string): object;
  };
  'deps/cjs-module-lexer/lexer': { parse: (source: string) => LexedExports };
  'modules/cjs/loader': { kIsExecuting: symbol };
  'modules/esm/load': Record<'defaultLoad' | 'defaultLoadSync', EsmLoader['load']>;
  'modules/esm/loader': { getOrInitializeCascadedLoader(): EsmLoader };
  'modules/esm/resolve': { defaultResolve: (specifier: string, context: { parentURL?: string }) => Resolved };
  'modules/esm/utils': {
    compileSourceTextModule: (url: string, source: string, loader?: EsmLoader, ...rest: unknown[]) => ModuleWrap;
    registerModule(wrap: ModuleWrap, callbacks: object): void;
  };
  'source_map/source_map_cache': {
    maybeCacheSourceMap(...args: [string, string, object, false, sourceUrl: string | undefined, mapUrl: string]): void;
  };
}

interface Bindings {
  fs: { readFileUtf8: (file: unknown, flags: number) => string };
  module_wrap: { ModuleWrap: new (...args: [string, undefined, source: string, 0, 0, cache: Buffer]) => ModuleWrap };
  symbols: { vm_dynamic_import_default_internal: symbol };
  util: { privateSymbols: { host_defined_option_symbol: symbol } };
}

export const commonJs = modules as unknown as CommonJsLoader;

function reach() {
  const require = modules.createRequire(import.meta.url);
  const internal = <K extends keyof InternalModules>(name: K) => require(`internal/${name}`) as InternalModules[K];
  const emitWarning = Reflect.get(process, 'emitWarning');
  // That module warns that it is for Node's own tests.
  process.emitWarning = () => undefined;
  const bindings = internal('test/binding');
  process.emitWarning = emitWarning;
  const helpers = internal('modules/helpers');
  return {
    helpers,
    errors: internal('errors').codes,
    executing: internal('modules/cjs/loader').kIsExecuting,
    // From Node 24 on the lexer is native, and quick.
    lexer: NODE_MAJOR < 24 ? internal('deps/cjs-module-lexer/lexer') : undefined,
    esmResolve: internal('modules/esm/resolve'),
    esmUtils: internal('modules/esm/utils'),
    // It takes functions of the fs module as it loads, so that must wait for the hooks.
    esmLoad: () => internal('modules/esm/load'),
    esmLoader: internal('modules/esm/loader'),
    sourceMaps: internal('source_map/source_map_cache'),
    builtinModule: Object.getPrototypeOf(helpers.loadBuiltinModule('fs', 'fs')) as BuiltinModule,
    fsBinding: bindings.internalBinding('fs'),
    ModuleWrap: bindings.internalBinding('module_wrap').ModuleWrap,
    defaultImport: bindings.internalBinding('symbols').vm_dynamic_import_default_internal,
    hostDefinedOption: bindings.internalBinding('util').privateSymbols.host_defined_option_symbol,
  };
}

export type Internals = ReturnType<typeof reach>;

/** The function finds Node as it is without the flag. */
function hide({ builtinModule }: Internals): void {
  const isInternal = (id: unknown) => typeof id === 'string' && id.startsWith('internal/');
  for (const name of ['canBeRequiredByUsers', 'canBeRequiredWithoutScheme'] as const) {
    const allows = builtinModule.constructor[name];
    builtinModule.constructor[name] = (id) => allows(id) && !isInternal(id);
  }
  commonJs.builtinModules = Object.freeze(commonJs.builtinModules.filter((id) => !isInternal(id)));
}

/** Throws, with the reason as the end of a sentence, if this Node cannot use packs. It may be called once. */
export function withInternals(use: (internals: Internals) => void): void {
  if (!process.execArgv.includes(FLAG)) throw new Error(`the runtime was started without ${FLAG}`);
  process.execArgv = process.execArgv.filter((argument) => argument !== FLAG);
  if (process.platform === 'win32') throw new Error('Windows is not supported');
  if (!KNOWN_MAJORS.includes(NODE_MAJOR)) throw new Error(`only Node ${KNOWN_MAJORS.join(', ')} are supported`);
  const internals = reach();
  try {
    use(internals);
  } finally {
    hide(internals);
  }
}
