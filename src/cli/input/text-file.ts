import { isUtf8 } from 'node:buffer';
import { readFileSync, statSync } from 'node:fs';
import { badInput } from '../failure.js';

const MAX_BYTES = 16 * 1024 * 1024;

/** Windows PowerShell and Notepad write UTF-16. Without a byte order mark, the zero bytes give it away. */
function utf16(bytes: Buffer): string | undefined {
  const mark = bytes.toString('hex', 0, 2);
  if (mark === 'fffe' || /^(?!00)..00$/.test(mark)) return 'utf-16le';
  return mark === 'feff' || /^00(?!00)..$/.test(mark) ? 'utf-16be' : undefined;
}

/** The text of a file as any editor saves it, with no byte order mark, and with `\n` ending its lines. */
export function decodeText(bytes: Buffer, file: string): string {
  const encoding = utf16(bytes);
  const text = new TextDecoder(encoding)
    .decode(bytes)
    .replace(/\r+\n?/g, (ends) => (ends.endsWith('\n') ? '\n' : '\n'.repeat(ends.length)));
  if (text.includes('\0') || (encoding === undefined && !isUtf8(bytes))) {
    const line = text.split('\n').findIndex((content) => content.includes('\ufffd') || content.includes('\0')) + 1;
    throw badInput(`${file}:${line}: this is not UTF-8 text.`, 'Save the file as UTF-8.');
  }
  return text;
}

/** `-` is standard input. */
export function readBytes(file: string): Buffer {
  if (file === '-') return readFileSync(0);
  const stats = statSync(file);
  if (stats.isDirectory()) throw badInput(`${file} is a folder, not a file.`);
  if (stats.size > MAX_BYTES) throw badInput(`${file} is larger than 16 MiB.`);
  return readFileSync(file);
}

export function readText(file: string): string {
  return decodeText(readBytes(file), file);
}
