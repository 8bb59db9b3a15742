import { readFileSync, realpathSync, rmSync, statSync, writeFileSync } from 'node:fs';

/** A shell takes a byte order mark or a carriage return for part of a word. Archives often lose the mode, too. */
export function makeRunnable(file: string): void {
  const bytes = readFileSync(file);
  const text = bytes.toString('latin1');
  const clean = bytes.includes(0) ? text : text.replace(/^\xEF\xBB\xBF/, '').replaceAll('\r\n', '\n');
  if (clean === text && (statSync(file).mode & 0o100) !== 0) return;
  // It is replaced, not changed, as other instances may share it.
  const real = realpathSync(file);
  rmSync(real);
  writeFileSync(real, clean, { encoding: 'latin1', mode: 0o755 });
}
