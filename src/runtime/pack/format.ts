// These types say what a load pack holds, and what an instance reports so that one can be made.

/** It is part of every pack's key, so raising it has all packs made again. */
export const PACK_FORMAT = 4;

export type ModuleFormat = 'commonjs' | 'module';

export interface CodeCache {
  data: Buffer;
  /** The script's name stands at this offset in `data`, on a V8 that takes the name from there. */
  nameAt?: number | undefined;
  /** Only a name of this length and encoding fits there. */
  nameShape?: string | undefined;
}

/** An ES module can import these names from a CommonJS one, as Node's lexer finds them in its source. */
export interface LexedExports {
  exports: string[];
  reexports: string[];
}

export interface PackedFile {
  /** A module in UTF-8 comes out of a stored pack as text. */
  content: Buffer | string;
  /** This is that text in its CommonJS wrapper, where that is at hand. */
  script?: string | undefined;
  executable: boolean;
  /** Only a file that was compiled as a module has these. */
  format?: ModuleFormat | undefined;
  /** This is set if the instance that found the format may have changed a package.json, or hooked a loader. */
  formatInDoubt?: boolean | undefined;
  code?: CodeCache | undefined;
  lexed?: LexedExports | undefined;
}

/** A request resolves to this file. For an import it is written as in a URL, and may come with Node's format. */
export type Resolution = [target: string, format?: string | null | undefined];

/** Every path is relative to the function's folder. */
export interface Pack {
  /** It names the Node, and its settings, that the pack is good for. */
  key: string;
  files: Map<string, PackedFile>;
  resolutions: Map<string, Resolution>;
  /** These requests find no module, as those for an optional dependency do. */
  missing: Set<string>;
  /** Each of the app's own folders lists its names as `/a/b/`. Folders of packages and linked ones are not listed. */
  folders: Map<string, string>;
  entryIsModule: boolean | undefined;
  /** The code caches were made after a call, and so cover the functions that a call runs. */
  called: boolean;
  /** This is the size of the files, other than modules, that were first read after the load. */
  lateBytes: number;
  /** The pack has been added to this many times. */
  additions: number;
}

export interface RecordedModule {
  format: ModuleFormat;
  formatInDoubt: boolean;
  /** The digest is of the text that was compiled, which the app or a hook may have changed. */
  digest: string;
  code: CodeCache | undefined;
  lexed: LexedExports | undefined;
}

/** A recording says what an instance has used beyond its pack. Files' contents come from the stored code instead. */
export interface Recording extends Pick<Pack, 'key' | 'resolutions' | 'entryIsModule' | 'called' | 'lateBytes'> {
  /** This is false if the instance had no usable pack, so that this is all that it has used. */
  additional: boolean;
  modules: Map<string, RecordedModule>;
  files: Set<string>;
  /** Each request that found no module maps to its specifier. */
  missing: Map<string, string>;
}

/** Node drops a byte order mark from an ES module, and keeps it in CommonJS. */
export const withoutBom = (text: string): string => (text.charCodeAt(0) === 0xfeff ? text.slice(1) : text);

export const inReaddirOrder = (a: string, b: string): number => Buffer.compare(Buffer.from(a), Buffer.from(b));

export function digestOf(source: string): string {
  return process.getBuiltinModule('node:crypto').hash('sha256', withoutBom(source), 'base64');
}
