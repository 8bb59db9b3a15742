// Fission's recipes pass these flags, which are left out of --help. None is dropped without a word.
import { type Command, Option } from 'commander';
import type { JsonObject } from '../../api/json.js';
import { badInput } from '../failure.js';
import { field } from '../flags/field-option.js';
import { seconds, wholeNumber } from '../flags/parsers.js';
import { asBuildCommand, ownCommand } from '../import/build-script.js';
import { warn } from '../output/terminal.js';

interface Unsupported {
  flags: string[];
  reason: string;
  /** To go on without the flag would do something that the user did not ask for. */
  refused?: true;
  /** With this value, the flag asks for what happens anyway. */
  harmless?: string;
}

const SHARED: Unsupported[] = [
  {
    flags: ['--spec', '--dry'],
    reason: 'there are no specs. Write a fission.yaml, or make one from your specs with "fission import".',
    refused: true,
  },
];

export const FUNCTION_FLAGS: Unsupported[] = [
  ...SHARED,
  { flags: ['--executortype <type>'], reason: 'instances always come from the pool.', harmless: 'poolmgr' },
  { flags: ['--targetcpu <percent>'], reason: 'instances scale by their calls.' },
  {
    flags: ['--mincpu <n>', '--maxcpu <n>', '--minmemory <n>', '--maxmemory <n>'],
    reason: 'CPU and memory are set on the environment, with "fission env update".',
  },
  { flags: ['--st, --specializationtimeout <seconds>'], reason: 'the installation limits the time to load code.' },
  { flags: ['--annotation <key=value>'], reason: 'resources have only labels.' },
  { flags: ['--insecure'], reason: 'a download is checked only against a checksum that you give.' },
  {
    flags: ['--configmap <name>'],
    reason: 'there is no /configs. Pass the values with --var or --env-file, and read them as variables.',
    refused: true,
  },
  { flags: ['--yolo, --onceonly'], reason: 'an instance serves calls until it is idle.', refused: true },
  {
    flags: ['--pkg, --pkgname <name>'],
    reason: "a function holds its own code. Name the package's files with --src or --deploy.",
    refused: true,
  },
];

export const ROUTE_FLAGS: Unsupported[] = [
  ...SHARED,
  {
    flags: ['--createingress', '--ingressrule <rule>', '--ingressannotation <key=value>', '--ingresstls <secret>'],
    reason: 'the Helm chart has one Ingress for all routes. --host limits a route to one host.',
  },
];

/** These flags of Fission's set a field that has another flag here. */
export const fissionFunctionOptions = (): Option[] =>
  [
    field('--con, --concurrency <n>', '', 'maxInstances', wholeNumber),
    field('--rpp <n>', '', 'requestsPerInstance', wholeNumber),
    field('--retainpods <n>', '', 'minInstances', wholeNumber),
    field('--ft <seconds>', '', 'timeoutSeconds', seconds),
    new Option('--buildcmd <command>').conflicts('buildCommand'),
  ].map((option) => option.hideHelp());

/** Returns what --buildcmd says as a merge patch. Fission's usual `build` is the built-in builder. */
export function buildScriptPatch(command: Command): JsonObject {
  const { buildcmd } = command.opts<{ buildcmd?: string }>();
  return buildcmd === undefined ? {} : { buildCommand: ownCommand(buildcmd) ? asBuildCommand(buildcmd) : null };
}

export function addFissionFlags(command: Command, table: Unsupported[]): void {
  const options = table.flatMap((row) => row.flags.map((flags) => ({ ...row, option: new Option(flags).hideHelp() })));
  for (const { option } of options) command.addOption(option);
  command.hook('preAction', () => {
    for (const { option, reason, refused, harmless } of options) {
      const value: unknown = command.getOptionValue(option.attributeName());
      if (value === undefined || value === harmless) continue;
      if (refused) throw badInput(`${option.long ?? ''} cannot be used, since ${reason}`);
      warn(`${option.long ?? ''} has no effect, since ${reason}`);
    }
  });
}
