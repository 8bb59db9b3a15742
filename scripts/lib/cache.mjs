// Folders that are slow to make, kept in the checkout's .cache. Deleting that is always safe.
import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, mkdtempSync, readdirSync, renameSync, rmSync, statSync } from 'node:fs';
import path from 'node:path';
import { root } from './checkout.mjs';

const CACHE = path.join(root, '.cache');
const UNFINISHED = 'unfinished-';
const ABANDONED_AFTER_MS = 3_600_000;

const remove = (folder) => rmSync(folder, { recursive: true, force: true, maxRetries: 5 });

function removeAbandoned(cache) {
  for (const name of readdirSync(cache).filter((each) => each.startsWith(UNFINISHED))) {
    const folder = path.join(cache, name);
    if (Date.now() - statSync(folder, { throwIfNoEntry: false })?.mtimeMs > ABANDONED_AFTER_MS) remove(folder);
  }
}

/**
 * Gives the folder for these inputs, and has `fill` make it if there is none. It gets its name only when it is whole,
 * so neither an interruption nor a second process at the same time can leave half of one in use.
 */
export function cachedFolder(name, inputs, fill, cache = CACHE) {
  const key = createHash('sha256').update(JSON.stringify(inputs)).digest('hex').slice(0, 12);
  const folder = path.join(cache, `${name}-${key}`);
  if (existsSync(folder)) return folder;
  mkdirSync(cache, { recursive: true });
  removeAbandoned(cache);
  const unfinished = mkdtempSync(path.join(cache, UNFINISHED));
  try {
    fill(unfinished);
    renameSync(unfinished, folder);
  } catch (error) {
    // The rename fails when another process has finished first, and its folder is as good.
    if (!existsSync(folder)) throw error;
  } finally {
    remove(unfinished);
  }
  return folder;
}
