import { type Command, Option } from 'commander';
import { type JsonObject, mergePatch } from '../../api/json.js';
import type { PoolInfo } from '../../api/protocol/observations.js';
import { POOL_DEFAULTS } from '../../api/resources/defaults.js';
import { DEFAULT_NAMESPACE, type ResourceId } from '../../api/resources/identity.js';
import type { View } from '../../api/resources/kinds.js';
import { RUNTIME_NAMES } from '../../api/runtimes/index.js';
import { badInput } from '../failure.js';
import { labelOption, patchWithEnvFiles, unsetOption, variableOptions } from '../flags/common.js';
import { field } from '../flags/field-option.js';
import { list, pairList, pairs, seconds, wholeNumber } from '../flags/parsers.js';
import { describeNamespaces } from '../output/format.js';
import { type Columns, outputOption, printRecord } from '../output/print.js';
import { note } from '../output/terminal.js';
import type { Api } from '../server/api.js';
import { addGetListDelete, addVersionsRollback, createResource, updateResource } from './resource.js';
import { splitCommand } from '../input/command-line.js';
import { ResourceCommand } from './resource-command.js';

const COLUMNS: Columns<View<'environment'>> = {
  RUNTIME: (row) => row.runtime,
  IMAGE: (row) => row.runContainerImageUrl,
  POOL: (row) => `${row.pool.min}-${row.pool.max}`,
  NAMESPACES: (row) => row.namespaces.join(','),
};

/** A bare number has the unit that it has in Fission. */
const quantity = (unit: string) => (text: string) => (/^\d+$/.test(text) ? text + unit : text);

function options(): Option[] {
  const pool = (flags: string, help: string, name: keyof typeof POOL_DEFAULTS, parse = wholeNumber): Option =>
    field(flags, `${help} (default: ${POOL_DEFAULTS[name]})`, `pool.${name}`, parse);
  const pods = [
    field('--mincpu <millicores>', 'CPU request', 'resources.requests.cpu', quantity('m')),
    field('--maxcpu <millicores>', 'CPU limit', 'resources.limits.cpu', quantity('m')),
    field('--minmemory <MiB>', 'memory request', 'resources.requests.memory', quantity('Mi')),
    field('--maxmemory <MiB>', 'memory limit', 'resources.limits.memory', quantity('Mi')),
    field('--node-selector <key=value>', 'a label that nodes must have', 'nodeSelector', pairList),
    field('--imagepullsecret <name>', "a registry's Secret", 'imagePullSecrets', (name) => [{ name }]),
    field('--service-account <name>', "one from the operator's allow-list", 'serviceAccountName'),
  ];
  const builds = [
    field('--builder <image>', 'the image that builds run in, by default with its "build"', 'builder.image'),
    field('--buildcmd <command>', 'reads the folder $SRC_PKG and fills $DEPLOY_PKG', 'builder.command', splitCommand),
    field('--build-var <key=value>', 'a variable for builds', 'builder.parameters', pairs),
    field('--build-secret <name>', 'a secret for builds', 'builder.secrets', list),
  ];
  return [
    field('--runtime <runtime>', 'a built-in runtime', 'runtime').choices(RUNTIME_NAMES),
    field('--image <image>', 'the image of its pods', 'runContainerImageUrl'),
    field('--namespaces <names>', "those that may use it, or '*' (default: the command's own)", 'namespaces', list),
    pool('--poolsize, --pool-min <n>', 'instances kept ready', 'min'),
    pool('--pool-max <n>', 'most kept ready in a burst', 'max'),
    pool('--pool-idle <seconds>', 'how long an unused pool stays', 'idleSeconds', seconds),
    ...variableOptions(),
    labelOption(),
    // Fission's recipes pass it; there is only one protocol here.
    new Option('--version <n>').choices(['2', '3']).hideHelp(),
    ...builds.map((option) => option.helpGroup('Builds:')),
    ...pods.map((option) => option.helpGroup('On Kubernetes:')),
  ];
}

/** Fission has only --poolsize, so a size above the pool's maximum raises that too. */
function patchFrom(command: Command, currentMax: number): JsonObject {
  const { poolMin = 0, poolMax } = command.opts<{ poolMin?: number; poolMax?: number }>();
  const patch = patchWithEnvFiles(command);
  return poolMax === undefined && poolMin > currentMax
    ? { ...patch, pool: mergePatch(patch.pool, { max: poolMin }) }
    : patch;
}

/** An environment belongs to the installation, so a change reaches further than -n suggests. */
async function noteNamespaces(api: Api, id: ResourceId): Promise<void> {
  const { namespaces } = await api.get('environment', id);
  if (api.namespace === DEFAULT_NAMESPACE && namespaces.join() === DEFAULT_NAMESPACE) return;
  note(`It serves ${describeNamespaces(namespaces)}. --namespaces changes that.`);
}

function waitForRoll(command: ResourceCommand): void {
  command.option('--no-wait', 'do not wait for its instances to be replaced').after(async (api, id) => {
    if (command.opts<{ wait: boolean }>().wait) await (await import('../server/roll.js')).followRoll(api, id);
  });
}

export function defineEnvironment(group: Command): void {
  new ResourceCommand(group, 'create', 'create an environment', options()).run(async (api, id, command) => {
    const patch: JsonObject = { namespaces: [api.namespace], ...patchFrom(command, POOL_DEFAULTS.max) };
    if (!patch.runtime && !patch.runContainerImageUrl) {
      throw badInput(
        'An environment needs a runtime or an image.',
        `Add --runtime ${RUNTIME_NAMES.join('|')}, or --image.`,
      );
    }
    await createResource(api, 'environment', id, patch);
    await noteNamespaces(api, id);
  });
  const update = new ResourceCommand(group, 'update', 'change an environment', options())
    .addOption(unsetOption('env.KEY, builder'))
    .run(async (api, id, command) => {
      const { pool } = await api.get('environment', id);
      await updateResource(api, 'environment', id, command, patchFrom(command, pool.max));
      await noteNamespaces(api, id);
    });
  waitForRoll(update);
  addGetListDelete(group, 'environment', COLUMNS);
  new ResourceCommand(group, 'pool', 'show how many instances are ready', [outputOption()]).run(
    async (api, id, command) => printRecord(command, await api.json<PoolInfo>(api.path('environment', id, 'pool'))),
  );
  waitForRoll(addVersionsRollback(group, 'environment', COLUMNS));
}
