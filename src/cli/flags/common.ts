import { type Command, Option } from 'commander';
import type { JsonObject } from '../../api/json.js';
import { readEnvFile } from '../input/env-file.js';
import { warn } from '../output/terminal.js';
import { field, patchOf } from './field-option.js';
import { list, pairList, pairs, repeated } from './parsers.js';

export const labelOption = (): Option => field('--labels, --label <key=value>', 'a label', 'metadata.labels', pairList);

export const unsetOption = (example: string): Option =>
  new Option('--unset <field>', `remove a setting, or return it to its default: ${example}`).argParser(list);

export const unsetOf = (command: Command): string[] => command.opts<{ unset?: string[] }>().unset ?? [];

/** A misspelt --unset, or a flag's name in place of the field's, would otherwise do nothing and say nothing. */
export function warnOfAbsent(unset: string[], stored: object): void {
  for (const name of unset) {
    const [field = ''] = name.split('.');
    if (field !== 'labels' && !(field in stored))
      warn(`--unset: "${field}" is not set; "get" shows the fields that are.`);
  }
}

/** Node reads an --env-file too, even after the script's name, and obeys its NODE_OPTIONS. The other name avoids that. */
export const envFileOption = (): Option =>
  new Option('--var-file, --env-file <file>', 'a file of KEY=VALUE lines').argParser(repeated);

export const variableOptions = (): Option[] => [
  field('-e, --var <key=value>', 'an environment variable', 'env', pairs),
  envFileOption(),
];

export const envFilesOf = (command: Command): string[] => command.opts<{ envFile?: string[] }>().envFile ?? [];

/** Returns the flags' patch, with the variables of each --env-file below those that flags set in `target`. */
export function patchWithEnvFiles(command: Command, target = 'env'): JsonObject {
  const patch = patchOf(command);
  const fromFiles = envFilesOf(command).flatMap((file) => Object.entries(readEnvFile(file)));
  if (fromFiles.length === 0) return patch;
  return { ...patch, [target]: { ...Object.fromEntries(fromFiles), ...(patch[target] as JsonObject | undefined) } };
}
