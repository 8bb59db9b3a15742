import type { Command } from 'commander';
import type { ImportOptions } from '../import/import.js';

export function defineImport(command: Command): void {
  command
    .description(
      "Writes a fission.yaml from Fission's specs, and lists what it could not carry over. It needs no server.",
    )
    .argument('[folder]', 'the folder that holds the specs', 'specs')
    .option('-f, --file <path>', 'the file to write (default: fission.yaml in that folder)')
    .option('--force', 'replace the file, and the code that an earlier import saved')
    .action(async (folder: string, options: ImportOptions) => {
      await (await import('../import/import.js')).importSpecs(folder, options);
    });
}
