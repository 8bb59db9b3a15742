// Node's loader of ES modules stays in charge too: it links and runs them, and reads their sources through the fs hooks.
import { withoutBom } from '../../pack/format.js';
import { modules, url } from '../builtins.js';
import { CACHE_HOLDS_NAME, cachedDataFor, flatName, toCodeCache } from './code-cache.js';
import { type EsmLoader, type Internals, type ModuleWrap, NODE_MAJOR, type Resolved } from './internals.js';
import { hooked, type PreparedFolder } from './prepared-folder.js';
import { resolveRequest } from './resolve.js';

function keyOf(folder: PreparedFolder, specifier: string, parentUrl = ''): string | undefined {
  const absolute = folder.nameOfUrl(specifier);
  if (absolute !== undefined) return `import\0${absolute}`;
  const parent = folder.nameOfUrl(parentUrl);
  // A leading # names one of a package's own imports.
  if (parent === undefined || /\?|.#|^data:/.test(specifier)) return undefined;
  const fromRoot = folder.nameOf(specifier);
  if (fromRoot !== undefined) return `import\0/${fromRoot}`;
  return `import\0${parent.slice(0, parent.lastIndexOf('/') + 1)}\0${specifier}`;
}

function hookResolution({ esmResolve, esmLoader, errors }: Internals): void {
  const resolveImport = (specifier: string, parentUrl: string | undefined, resolve: () => Resolved): Resolved => {
    const { folder } = hooked;
    if (!folder || modules.isBuiltin(specifier)) return resolve();
    return resolveRequest(folder, {
      specifier,
      key: keyOf(folder, specifier, parentUrl),
      resolve,
      fromPack([name, given]) {
        // Without a format, Node would go and look for a package.json.
        const format = given ?? folder.formatOf(decodeURIComponent(name));
        return format ? { url: folder.rootUrl + name, format } : undefined;
      },
      toPack(resolved) {
        const name = folder.nameOfUrl(resolved.url);
        return name === undefined ? undefined : [name, resolved.format];
      },
      notFound() {
        const name = specifier.split('/', specifier.startsWith('@') ? 2 : 1).join('/');
        return new errors.ERR_MODULE_NOT_FOUND(name, url.fileURLToPath(parentUrl ?? ''), null);
      },
    });
  };
  if (NODE_MAJOR < 24) {
    // The loader takes this function at its first import, which is why the runtime itself is CommonJS.
    const { defaultResolve } = esmResolve;
    esmResolve.defaultResolve = (specifier, context) =>
      resolveImport(specifier, context.parentURL, () => defaultResolve(specifier, context));
  } else {
    const loader = esmLoader.getOrInitializeCascadedLoader();
    const resolveSync = loader.resolveSync.bind(loader);
    loader.resolveSync = (parentUrl, request, ...rest) =>
      resolveImport(String(request.specifier), parentUrl, () => resolveSync(parentUrl, request, ...rest));
  }
}

/** Node would get the same text through the fs hooks, but by way of a URL, a buffer and several promises. */
function hookLoading({ esmLoader }: Internals): void {
  const loader = esmLoader.getOrInitializeCascadedLoader();
  const load = loader.load.bind(loader);
  loader.load = (href, context) => {
    const { folder } = hooked;
    const isPlain = context.format === 'module' && Object.keys(context.importAttributes ?? {}).length === 0;
    const file = isPlain ? folder?.file(decodeURIComponent(folder.nameOfUrl(href) ?? '')) : undefined;
    if (!folder || !file) return load(href, context);
    return { format: 'module', responseURL: href, source: withoutBom(folder.textOf(file)) };
  };
}

/** Node 20 reads each ES module in four trips to the thread pool. Later releases read it directly, as this does. */
function readDirectly({ esmLoad }: Internals): void {
  const loads = esmLoad();
  const { defaultLoad, defaultLoadSync } = loads;
  loads.defaultLoad = (href, context) =>
    (context.format === 'module' && href.startsWith('file:') ? defaultLoadSync : defaultLoad)(href, context);
}

/** Finding the exports of a large CommonJS package can take longer than all the rest of a load. */
function hookLexer({ lexer }: Internals): void {
  if (!lexer) return;
  const { parse } = lexer;
  lexer.parse = (source) => {
    const known = hooked.folder?.recorder.lexed;
    const lexed = known?.get(source) ?? parse(source);
    known?.set(source, lexed);
    return lexed;
  };
}

/** Gives nothing if V8 rejects the cache. */
function fromCache(internals: Internals, loader: EsmLoader, href: string, source: string, cachedData: Buffer) {
  let wrap: ModuleWrap;
  try {
    wrap = new internals.ModuleWrap(href, undefined, source, 0, 0, cachedData);
  } catch {
    return undefined;
  }
  internals.esmUtils.registerModule(wrap, {
    initializeImportMeta: (meta: object) => loader.importMetaInitialize(meta, { url: href }),
    importModuleDynamically: (specifier: string, _referrer: unknown, attributes: unknown, phase: unknown) =>
      loader.import(specifier, href, attributes, phase),
  });
  if (wrap.sourceMapURL) {
    internals.sourceMaps.maybeCacheSourceMap(href, source, wrap, false, wrap.sourceURL, wrap.sourceMapURL);
  }
  return wrap;
}

function hookCompilation(internals: Internals): void {
  const compile = internals.esmUtils.compileSourceTextModule;
  internals.esmUtils.compileSourceTextModule = (href, source, loader, ...rest) => {
    const { folder } = hooked;
    const escaped = folder?.nameOfUrl(href);
    if (!folder || !loader || escaped === undefined) return compile(href, source, loader, ...rest);

    const name = decodeURIComponent(escaped);
    const data = cachedDataFor(folder.codeFor(name, source, 'module'), href);
    const cached = data && fromCache(internals, loader, href, source, data);
    if (cached) return cached;
    const flat = flatName(href);
    const wrap = compile(flat, source, loader, ...rest);
    // A module that has run gives no code cache. One that is compiled again from the same text shares its functions.
    const makeCache = () => toCodeCache(compile(flat, source, loader).createCachedData(), href);
    folder.compiled(name, { format: 'module', source, packedBytes: 0, makeCache });
    return wrap;
  };
}

export function hookEsModules(internals: Internals): void {
  hookResolution(internals);
  if (NODE_MAJOR === 20) readDirectly(internals);
  hookLoading(internals);
  hookLexer(internals);
  hookCompilation(internals);
  // That V8 also forgets which loader serves the import() of cached code, and then falls back on this setting.
  if (CACHE_HOLDS_NAME) Reflect.set(globalThis, internals.hostDefinedOption, internals.defaultImport);
}
