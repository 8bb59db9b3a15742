// The CLI, the upload check, the builder and the runtime must agree about a Node project, so they all ask here.

export interface PackageManifest {
  name?: unknown;
  version?: unknown;
  main?: unknown;
  exports?: unknown;
  type?: unknown;
  scripts?: Record<string, unknown>;
  dependencies?: object;
  optionalDependencies?: object;
  devDependencies?: object;
  peerDependencies?: object;
  peerDependenciesMeta?: Record<string, { optional?: unknown } | null>;
  engines?: Record<string, unknown> | null;
  workspaces?: unknown;
  /** The package managers keep settings of their own here. */
  [setting: string]: unknown;
}

/** A package manager runs these scripts, in this order, when it installs a package. */
export const INSTALL_SCRIPTS = ['preinstall', 'install', 'postinstall'];

/** Tells whether a path, written with forward slashes, is the project's own TypeScript. */
export function isTypeScriptSource(path: string): boolean {
  return /(?<!\.d)\.([cm]?ts|tsx)$/.test(path) && !/(^|\/)(node_modules|\.[^/]+)\//.test(path);
}

/** The builder compiles x.ts to x.js beside it. */
export const compiledName = (file: string): string => file.replace(/\.([cm]?)tsx?$/, '.$1js');

export const parseManifest = (text: string): PackageManifest => ({ ...(JSON.parse(text) as PackageManifest | null) });

export function hasDependencies({ dependencies, optionalDependencies }: PackageManifest, others?: object): boolean {
  return Object.keys({ ...dependencies, ...optionalDependencies, ...others }).length > 0;
}

/** Returns a script's line for the shell, unless it is absent or blank. */
export function scriptOf({ scripts }: PackageManifest, name: string): string | undefined {
  const line = scripts?.[name];
  return typeof line === 'string' && line.trim() !== '' ? line : undefined;
}

/** Tells whether a build runs any of the package's own scripts. */
export const hasBuildScripts = (manifest: PackageManifest): boolean =>
  [...INSTALL_SCRIPTS, 'build'].some((name) => scriptOf(manifest, name) !== undefined);

/** Tells whether a package manager would make a node_modules for this package, be it only for development. */
export const listsPackages = (manifest: PackageManifest): boolean =>
  hasDependencies(manifest, manifest.devDependencies) || manifest.workspaces !== undefined;
