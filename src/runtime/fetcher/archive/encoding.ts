// Runtimes read source as UTF-8, and would serve wrong text, or fail with no cause, from a file in another encoding.
import { isUtf8 } from 'node:buffer';
import { quoted } from './entry.js';

/** A larger file is no one's own writing. */
export const MAX_SOURCE_BYTES = 8 * 1024 * 1024;

export const isOwnSource = (path: string): boolean =>
  /\.([cm]?[jt]s|[jt]sx|py|sh|bash)$/i.test(path) && !/(^|\/)(node_modules|site-packages|\.[^/]+)\//.test(path);

/** Python's way to name a file's encoding, on its first or second line. */
const CODING_LINE = /^(.*\r?\n)?[ \t]*#.*coding[:=]/;

/** What is wrong with a source file's encoding, if anything. Bytes that are no text at all are left alone. */
export function encodingProblem(name: string | undefined, bytes: Buffer): string | undefined {
  const file = name === undefined ? 'the file' : quoted(name);
  const head = bytes.toString('latin1', 0, 512);
  if (/^(\xff\xfe|\xfe\xff|([ -~\r\n]\0){8}|(\0[ -~\r\n]){8})/.test(head))
    return `${file} is saved as UTF-16; save it as UTF-8`;
  if (isUtf8(bytes) || bytes.includes(0) || (CODING_LINE.test(head) && /\.py$/i.test(name ?? '.py'))) return undefined;
  const text = bytes.toString();
  const line = text.slice(0, text.indexOf('\uFFFD')).split('\n').length;
  return `line ${line} of ${file} is not UTF-8, but Windows-1252 or a similar encoding; save the file as UTF-8`;
}
