import path from 'node:path';
import { bytes, integer, option, type Parser } from '../option.js';

/** A bare name is looked up on PATH. A path is fixed now, as each instance starts in a folder of its own. */
const program: Parser<string> = {
  placeholder: 'PROGRAM',
  parse: (value) => (path.basename(value) === value ? value : path.resolve(value)),
};

export const processOptions = {
  maxProcesses: option(integer(1), "most local instances at once (default: what suits the machine's memory)"),
  maxCacheBytes: option(bytes, 'most disk space for the unpacked code of functions that have run lately', '4GiB'),
  python: option(program, 'the Python for Python functions and their builds (default: python3; on Windows, python)'),
};
