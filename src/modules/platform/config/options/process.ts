import path from 'node:path';
import { ALL_RUNTIMES, type RuntimeName } from '../../../../api/runtimes/index.js';
import { bytes, integer, option, type Option, type Parser } from '../option.js';

/** A bare name is looked up on PATH. A path is fixed now, as each instance starts in a folder of its own. */
const program: Parser<string> = {
  placeholder: 'PROGRAM',
  parse: (value) => (path.basename(value) === value ? value : path.resolve(value)),
};

/** Only a runtime with an interpreter of its own has a flag, so the value for any other is undefined. */
const interpreters = Object.fromEntries(
  ALL_RUNTIMES.flatMap(({ name, title, interpreter }) => {
    if (!interpreter) return [];
    const fallback = `${interpreter.command}; on Windows, ${interpreter.windowsCommand}`;
    return [[name, option(program, `the ${title} for ${title} functions and their builds (default: ${fallback})`)]];
  }),
) as Record<RuntimeName, Option<string | undefined>>;

export const processOptions = {
  maxProcesses: option(integer(1), "most local instances at once (default: what suits the machine's memory)"),
  maxBuildCacheBytes: option(bytes, "most disk space for what functions' builds keep for the next ones", '4GiB'),
  maxCacheBytes: option(bytes, 'most disk space for the unpacked code of functions that have run lately', '4GiB'),
  ...interpreters,
};
