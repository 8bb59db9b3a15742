import type { Pack } from '../../pack/format.js';

/** Whether the pack's listing proves that the stored code has nothing at a path. */
export function isAbsent(folders: Pack['folders'], name: string): boolean {
  for (let child = name; child !== '';) {
    const slash = child.lastIndexOf('/');
    const parent = child.slice(0, Math.max(slash, 0));
    const names = folders.get(parent);
    const wanted = `/${child.slice(slash + 1)}/`;
    // Some file systems ignore case, and the form of accents.
    if (names !== undefined) return /^[ -~]*$/.test(wanted) && !names.toLowerCase().includes(wanted.toLowerCase());
    child = parent;
  }
  return false;
}

/** In the order that `readdir` has. */
export function namesIn(folders: Pack['folders'], name: string): string[] | undefined {
  return folders.get(name)?.split('/').filter(Boolean);
}
