/** A definition holds all that the platform knows of a runtime. Its program is the `main` file in src/runtime/NAME. */
export interface RuntimeDefinition {
  /** Messages call the runtime this, in the middle of a sentence. */
  title: string;
  /** Fission's images `fission/NAME-env` and `fission/NAME-builder` with this name stand for the runtime. */
  stockImage?: string;
  /** The runtime needs the image that `--NAME-image` names. Other runtimes can run in the platform's own image. */
  needsOwnImage?: true;
  /** The interpreter runs the runtime's program and its builder. Without one, the platform's own Node does. */
  interpreter?: Interpreter;
  /** The interpreter gets these when it starts the runtime's program. */
  flags?: string[];
  /** The builder's program is the `main` file in src/runtime/builder/NAME. */
  builder?: Builder;

  /** The CLI infers the runtime from files with these names, or else these extensions, or else these shebangs. */
  manifests: string[];
  extensions: string[];
  shebangs: string[];
  /** The runtime's files turn up in projects of every language, so they decide only where there are no others. */
  incidental?: true;
  /** Files with these extensions are its source too, but imply no runtime. */
  otherExtensions?: string[];
  /** A source file that starts with this names its own encoding, and so need not be UTF-8. */
  encodingDeclaration?: RegExp;
  /** The CLI deploys the first file made of a name and an ending even if Git ignores it, as it may be build output. */
  mainFiles: { names: string[]; endings: string[] };

  /** The console starts a new function with this code. */
  starter: { filename: string; source: string };
  /** The console highlights its files as this language. The default is JavaScript. */
  editorLanguage?: 'python' | 'shell' | 'go';
}

/** On one machine, the flag `--NAME` can name another program in place of `command`. */
export interface Interpreter {
  command: string;
  windowsCommand: string;
  mainFile: string;
  /** A message tells the operator to install this when the command is missing. */
  product: string;
  /** Local instances and builds inherit these of the pool manager's variables. */
  variables: RegExp;
}

export interface Builder {
  /** Code needs a build if it has one of these files at its top, and the test is true of that file's text. */
  manifests: Record<string, (text: string, hasPackages: boolean) => boolean>;
  /** A build installs packages in this folder, which may also come with the code. */
  packages?: string;
  /** Code also needs a build if this is true of one of its paths. */
  compiles?: (path: string) => boolean;
  /** If this is true of a manifest, the CLI leaves `packages` out of an upload, since the build makes a better one. */
  replacesPackages?: (manifest: string) => boolean;
  /** Local builds inherit these of the pool manager's variables, which say where packages come from. */
  variables?: RegExp;
  /** The builder needs the image that `--NAME-builder-image` names. Other builders run in their runtime's image. */
  needsOwnImage?: true;
  /** In a pod, which has no lasting home, each of these variables names a folder in the build's cache. */
  downloadCaches?: string[];
}
