// This file has the flags with which `function create` and `update` name code, as Fission's do.
import { type Command, Option } from 'commander';
import { existsSync } from 'node:fs';
import { badInput } from '../failure.js';
import { repeated } from '../flags/parsers.js';
import { download, isWebAddress } from '../import/download.js';
import { expandGlob, gather } from '../import/globs.js';
import { tempPath } from '../temp-folder.js';

interface CodeFlags {
  code?: string;
  sourcearchive?: string[];
  source?: string[];
  deployarchive?: string[];
  srcchecksum?: string;
  deploychecksum?: string;
}

export function codeOptions(): Option[] {
  const source = (flags: string): Option =>
    new Option(flags, 'the same, with --build; may be a glob, or repeated')
      .argParser(repeated)
      .implies({ build: true })
      .conflicts(['code', 'deployarchive']);
  return [
    new Option('--code <path>', 'a file, folder or archive, or the URL of one').conflicts('deployarchive'),
    source('--src, --sourcearchive <path>'),
    source('--source <path>').hideHelp(),
    new Option('--deploy, --deployarchive <path>', 'the same, with --no-build')
      .argParser(repeated)
      .implies({ build: false }),
    new Option('--srcchecksum <sha256>').hideHelp(),
    new Option('--deploychecksum <sha256>').hideHelp(),
  ];
}

/** Returns the file or folder to deploy. Several matches are put side by side in one folder, as Fission zips them. */
export async function sourceOf(command: Command): Promise<string | undefined> {
  const flags = command.opts<CodeFlags>();
  const given = [flags.code, flags.sourcearchive, flags.source, flags.deployarchive].flatMap((paths) => paths ?? []);
  const [first] = given;
  if (first === undefined || (given.length === 1 && existsSync(first))) return first;
  const folder = tempPath('code');
  if (given.length === 1 && isWebAddress(first))
    return download(first, folder, flags.srcchecksum ?? flags.deploychecksum);

  const matches = given.flatMap((glob) => {
    const found = expandGlob('.', existsSync(glob) ? glob.replace(/[*?[]/g, '[$&]') : glob);
    if (found.length === 0) throw badInput(/[*?[]/.test(glob) ? `Nothing matches ${glob}.` : `${glob} does not exist.`);
    return found;
  });
  if (matches.length === 1) return matches[0];
  // The folder's own ignore files, and those of its repository, hold only where it lies.
  if (given.length === 1 && /^([^*?[]+\/)?\*$/.test(first)) return first.slice(0, -1) || '.';
  gather(matches, folder, () => true);
  return folder;
}
