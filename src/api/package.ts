import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';

/** A path below the package's root. This code runs two folders down: in src/api, dist/api or dist/chunks. */
export function packageFile(name: string): string {
  return fileURLToPath(new URL(`../../${name}`, import.meta.url));
}

export function packageVersion(): string {
  return (JSON.parse(readFileSync(packageFile('package.json'), 'utf8')) as { version: string }).version;
}
