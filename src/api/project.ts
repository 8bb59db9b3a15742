// What makes work for the built-in builders. The CLI, the upload check and the builders all ask here.

export interface PackageManifest {
  main?: unknown;
  type?: unknown;
  scripts?: Record<string, unknown>;
  dependencies?: object;
  optionalDependencies?: object;
}

/** Takes a path with forward slashes. */
export function isTypeScriptSource(path: string): boolean {
  return /(?<!\.d)\.([cm]?ts|tsx)$/.test(path) && !/(^|\/)(node_modules|\.[^/]+)\//.test(path);
}

/** Text as editors save it, and as PowerShell's `>` does. */
export function decodeText(bytes: Buffer): string {
  return new TextDecoder(bytes[0] === 0xff && bytes[1] === 0xfe ? 'utf-16le' : 'utf-8').decode(bytes);
}

export function parseManifest(bytes: Buffer): PackageManifest {
  return { ...(JSON.parse(decodeText(bytes)) as PackageManifest | null) };
}

export function hasDependencies({ dependencies, optionalDependencies }: PackageManifest): boolean {
  return Object.keys({ ...dependencies, ...optionalDependencies }).length > 0;
}

export function listsRequirements(bytes: Buffer): boolean {
  return decodeText(bytes)
    .split(/[\r\n]/)
    .some((line) => /^[^#]/.test(line.trim()));
}
