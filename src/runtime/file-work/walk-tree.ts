import { type Dirent, readdirSync } from 'node:fs';
import path from 'node:path';

/**
 * Yields all that lies below a folder, in an order that no file system or locale changes. Names start with `./`.
 * Unlike a recursive `readdir`, it follows no link.
 */
export function* walkTree(root: string, folder = '.'): Generator<{ name: string; entry: Dirent }> {
  const entries = readdirSync(path.join(root, folder), { withFileTypes: true });
  for (const entry of entries.sort((one, other) => (one.name < other.name ? -1 : 1))) {
    const name = `${folder}/${entry.name}`;
    yield { name, entry };
    if (entry.isDirectory()) yield* walkTree(root, name);
  }
}
