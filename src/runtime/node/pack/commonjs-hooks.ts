// Node's CommonJS loader stays in charge, with its own cache. It only gets resolutions and compiled code from the pack.
import type { Module } from 'node:module';
import type { Script, ScriptOptions } from 'node:vm';
import { wrapCommonJs } from '../../pack/codec.js';
import { fs, modules, path, vm } from '../builtins.js';
import type { AnyFunction } from '../loading/exports.js';
import { cachedDataFor, flatName, toCodeCache } from './code-cache.js';
import { commonJs, type Internals } from './internals.js';
import { hooked, type PreparedFolder } from './prepared-folder.js';
import { resolveRequest } from './resolve.js';

const WRAPPER = commonJs.wrapper.join();
/** V8 ignores the line offset of such a script, so Node must compile it, without a wrapper. */
const NAMES_ITSELF = /\/\/[#@]\ssourceURL=\s*[^\s'"]+\s*$/m;
const { wrap, globalPaths, _findPath, _nodeModulePaths: findSearchPaths } = commonJs;
const searchPaths = new Map<string, string[]>();

/** Node works these out again for each module, a character at a time. */
function _nodeModulePaths(folder: string): string[] {
  if (typeof folder !== 'string' || hooked.folder?.nameOf(folder) === undefined) return findSearchPaths(folder);
  const known = searchPaths.get(folder) ?? findSearchPaths(folder);
  searchPaths.set(folder, known);
  return known.slice();
}

/** An app can change where packages are looked for, and may do so by a variable. */
function searchesAsUsual(parent: Module, specifier: string): boolean {
  if (commonJs._findPath !== _findPath) return false;
  if (/^\.\.?(\/|$)/.test(specifier)) return true;
  if (commonJs._nodeModulePaths !== _nodeModulePaths || commonJs.globalPaths !== globalPaths) return false;
  const usual = _nodeModulePaths(parent.path);
  return parent.paths.length === usual.length && parent.paths.every((folder, index) => folder === usual[index]);
}

function keyOf(folder: PreparedFolder, specifier: string, parent: Module | null | undefined): string | undefined {
  const prefix = `require ${Object.keys(commonJs._extensions).join('')}`;
  const absolute = folder.nameOf(specifier);
  if (absolute !== undefined) return `${prefix}\0${absolute}`;
  const from = parent?.filename && folder.nameOf(path.dirname(parent.filename));
  if (!parent?.filename || typeof from !== 'string' || !searchesAsUsual(parent, specifier)) return undefined;
  return `${prefix}\0${from}\0${specifier}`;
}

function notFound(specifier: string, parent: Module | null | undefined): Error {
  const requireStack: string[] = [];
  // Nothing else leads to the module that first required another.
  for (let at = parent; at; at = Reflect.get(at, 'parent')) requireStack.push(at.filename || at.id);
  const error = new Error(`Cannot find module '${specifier}'\nRequire stack:\n- ${requireStack.join('\n- ')}`);
  return Object.assign(error, { code: 'MODULE_NOT_FOUND', requireStack });
}

function hookResolution(): void {
  commonJs._nodeModulePaths = _nodeModulePaths;
  const original = commonJs._resolveFilename;
  const throughPack: typeof original = function (this: unknown, specifier, parent, isMain, options) {
    const { folder } = hooked;
    const resolve = () => original.call(this, specifier, parent, isMain, options);
    if (!folder || typeof specifier !== 'string' || modules.isBuiltin(specifier)) return resolve();
    const hasOptions = Object.values(options ?? {}).some((value) => value !== undefined);
    return resolveRequest(folder, {
      specifier,
      key: hasOptions ? undefined : keyOf(folder, specifier, parent),
      resolve,
      fromPack: ([name]) => folder.rootPath + name,
      toPack(file) {
        const name = folder.nameOf(file);
        return name === undefined ? undefined : [name];
      },
      notFound: () => notFound(specifier, parent),
    });
  };
  commonJs._resolveFilename = function resolveFilename(specifier, parent, isMain, options) {
    try {
      return throughPack.call(this, specifier, parent, isMain, options);
    } catch (error) {
      // A stack has ten frames, and those of the hooks would push out the line that asked for the module.
      if ((error as NodeJS.ErrnoException).code === 'MODULE_NOT_FOUND') {
        Error.captureStackTrace(error as Error, resolveFilename);
      }
      throw error;
    }
  };
}

/** Node would look for the nearest package.json, to learn the format that the pack has on record. */
function hookLoading(): void {
  const original = commonJs._extensions['.js'];
  commonJs._extensions['.js'] = function (module, filename) {
    const { folder } = hooked;
    const format = folder?.formatOf(folder.nameOf(filename) ?? '');
    if (format) module._compile(fs.readFileSync(filename, 'utf8'), filename, format);
    else {
      folder?.needFiles();
      original.call(this, module, filename);
    }
  };
}

/** Gives nothing for a source that is not valid CommonJS, which is left to Node. */
function compile(script: string, options: ScriptOptions): Script | undefined {
  try {
    return new vm.Script(script, options);
  } catch {
    return undefined;
  }
}

function hookCompilation({ helpers, sourceMaps, executing, defaultImport }: Internals): void {
  const original = commonJs.prototype._compile;
  commonJs.prototype._compile = function (source, filename, format) {
    const { folder } = hooked;
    const name = typeof filename === 'string' && typeof source === 'string' ? folder?.nameOf(filename) : undefined;
    const isPlain = commonJs.wrap === wrap && commonJs.wrapper.join() === WRAPPER;
    if (!folder || !name || !isPlain) return original.call(this, source, filename, format);

    const packed = folder.pack?.files.get(name);
    const cachedData = cachedDataFor(folder.codeFor(name, source, 'commonjs'), filename);
    const script =
      (format ?? 'commonjs') === 'commonjs' &&
      compile((packed?.content === source && packed.script) || wrapCommonJs(source), {
        filename: cachedData && folder.recorder.called ? filename : flatName(filename),
        lineOffset: -1,
        cachedData,
        importModuleDynamically: defaultImport as never,
      });
    if (!script) {
      const result = original.call(this, source, filename, format);
      // Node has loaded it as an ES module, in a way that takes no code cache.
      if ((format ?? 'module') === 'module') folder.compiled(name, { format: 'module', source, packedBytes: 0 });
      return result;
    }
    if (!cachedData && NAMES_ITSELF.test(source)) {
      folder.compiled(name, { format: 'commonjs', source, packedBytes: 0 });
      return original.call(this, source, filename, format);
    }
    folder.compiled(name, {
      format: 'commonjs',
      source,
      packedBytes: cachedData && !script.cachedDataRejected ? cachedData.length : 0,
      makeCache: () => toCodeCache(script.createCachedData(), filename),
    });
    // Packages such as RxJS bring hundreds of maps, each of which Node would read and parse at every start.
    if (script.sourceMapURL && !name.includes('node_modules/')) {
      sourceMaps.maybeCacheSourceMap(filename, source, this, false, undefined, script.sourceMapURL);
    }
    const run = script.runInThisContext() as AnyFunction;
    const exports: unknown = this.exports;
    this[executing] = true;
    const requireHere = helpers.makeRequireFunction(this);
    const result = run.call(exports, exports, requireHere, this, filename, path.dirname(filename));
    this[executing] = false;
    return result;
  };
}

export function hookCommonJs(internals: Internals): void {
  hookResolution();
  hookLoading();
  hookCompilation(internals);
}
