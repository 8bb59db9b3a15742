import { type Command, Option } from 'commander';
import { nameOfSource } from '../code/infer.js';
import type { FunctionChange } from '../deploy/deploy-function.js';
import { badInput } from '../failure.js';
import { canaryOptions, canarySettingsOf } from '../flags/canary-flags.js';
import { withOptions } from '../flags/field-option.js';
import { functionChangeOf, functionOptions } from '../flags/function-flags.js';
import { wholeNumber } from '../flags/parsers.js';
import { routeOptions, routePatchOf } from '../flags/route-flags.js';
import { connect } from '../server/connect.js';
import { retryOnConflict } from '../server/retry.js';

function sourceCommand(command: Command, description: string): Command {
  command
    .description(description)
    .argument('<path>', 'a file, a folder, or a zip or tar.gz archive')
    .option('--name <name>', "the function's name (default: that of the path)");
  return withOptions(command, [...routeOptions('ANY'), ...functionOptions()]);
}

function changeOf(command: Command, source: string, namespace: string): FunctionChange {
  const { name: given } = command.opts<{ name?: string }>();
  const name = given ?? nameOfSource(source);
  if (name === '') throw badInput(`No name can be made from ${source}.`, 'Give one with --name.');
  const change = functionChangeOf(command, { namespace, name }, source);
  return { ...change, isNameDefault: given === undefined, route: routePatchOf(command) };
}

export function defineDeploy(deploy: Command): void {
  sourceCommand(
    deploy,
    'Creates or updates a function and its route. The new code takes calls only once it has loaded. Settings that are not named stay as they are.',
  );
  const canaryFlag = new Option('--canary', 'move calls to the new version in steps, and back if it fails');
  withOptions(deploy, [canaryFlag.helpGroup('Canary:'), ...canaryOptions()]).action(
    async (source: string, options: { canary?: boolean; wait: boolean }) => {
      const settings = canarySettingsOf(deploy);
      if (!options.canary && Object.values(settings).some((value) => value !== undefined)) {
        throw badInput('Settings of a canary are given without --canary.', 'Add --canary, or leave them out.');
      }
      const api = await connect(deploy);
      const change = { ...changeOf(deploy, source, api.namespace), canary: options.canary ? settings : undefined };
      const { deployFunction } = await import('../deploy/deploy-function.js');
      const { resolveDefaultName } = await import('../deploy/default-name.js');
      const { canary } = await retryOnConflict(async () => deployFunction(api, await resolveDefaultName(api, change)));
      if (canary && options.wait) await (await import('../deploy/canary.js')).followCanary(api, canary);
    },
  );
}

export function defineDev(dev: Command): void {
  sourceCommand(
    dev,
    'Redeploys a function on every save and shows its log, on a private platform unless --server or FISSION_URL names one. A login alone does not.',
  )
    .option('--port <port>', 'the public port of the private platform (default: a free one)', wholeNumber)
    .action(async (source: string) => {
      await (await import('../dev/dev.js')).develop(dev, source, (namespace) => changeOf(dev, source, namespace));
    });
}
