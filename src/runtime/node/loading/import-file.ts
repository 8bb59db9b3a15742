import { withoutBom } from '../../pack/format.js';
import { fs, modules, url, vm } from '../builtins.js';
import { commonJs } from '../pack/internals.js';

const COMMONJS_SCOPE = ['exports', 'require', 'module', '__filename', '__dirname'];
const MODULE_ONLY = /import statement|'export'|import\.meta|await is only valid|'(exports|require|module|__\w+name)'/;

/** Judges by syntax alone. A file that is wrong in both kinds counts as the kind whose error is the useful one. */
export function isEsModule(source: string): boolean {
  if (!/\b(import|export|await)\b/.test(source)) return false;
  try {
    vm.compileFunction(source, COMMONJS_SCOPE);
    return false;
  } catch (error) {
    return MODULE_ONLY.test((error as Error).message) || /^\s*(import|export)\s/m.test(source);
  }
}

/**
 * Node keeps the file and line of a syntax error in an ES module out of its stack, until the error passes through
 * a `vm` script.
 */
function revealPosition(error: SyntaxError): void {
  const { stack } = error;
  const filename = 'no-position';
  try {
    vm.runInNewContext('throw error', { error }, { filename });
  } catch {
    if (error.stack?.startsWith(filename)) error.stack = stack;
  }
}

/** Node warns about a module in a package without a `type`, which is how most functions come. */
function silenceTypelessWarning(): void {
  const emitWarning = process.emitWarning.bind(process) as (...args: unknown[]) => void;
  process.emitWarning = (...args: unknown[]) => {
    const code = (args[1] as { code?: string } | undefined)?.code;
    if (code !== 'MODULE_TYPELESS_PACKAGE_JSON') emitWarning(...args);
  };
}
silenceTypelessWarning();

/** Returns the text of the file that is about to be loaded. */
export function readEntry(file: string): string {
  const text = fs.readFileSync(file, 'utf8');
  const source = withoutBom(text);
  // To Node's loaders, a shebang after a byte order mark is a syntax error.
  if (source !== text && source.startsWith('#!')) fs.writeFileSync(file, source);
  // Maps are off otherwise, because Node reads the map of every dependency that it loads from here on.
  if (source.includes('sourceMappingURL=')) process.setSourceMapsEnabled(true);
  return source;
}

/** The exports come in a box, since they may have a `then` of their own. */
export async function importFile(file: string, isModule: boolean, asMain: boolean): Promise<{ exports: unknown }> {
  try {
    if (isModule) return await import(url.pathToFileURL(file).href).then((exports: unknown) => ({ exports }));
    return { exports: asMain ? commonJs._load(file, null, true) : modules.createRequire(file)(file) };
  } catch (error) {
    if (error instanceof SyntaxError) revealPosition(error);
    throw error;
  }
}
