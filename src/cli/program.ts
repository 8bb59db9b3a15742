import { Command, Option } from 'commander';
import { packageVersion } from '../api/version.js';
import { addApplyCommands } from './commands/apply.js';
import { addCanaryCommands } from './commands/canary.js';
import { addDeployCommands } from './commands/deploy.js';
import { addEnvironmentCommands } from './commands/environment.js';
import { addFunctionCommands } from './commands/function.js';
import { addRouteCommands } from './commands/route.js';
import { addSecretCommands } from './commands/secret.js';
import { addTimerCommands } from './commands/timer.js';
import { DEFAULT_SERVER } from './server/connect.js';

const EPILOGUE = `
Start with:
  fission deploy hello.js --url /hello

Variables:
  FISSION_URL    the controller's address, as --server
  FISSION_TOKEN  its token, if it has one

Exit codes:
  0 done, 1 other failure, 2 bad input, 3 not found, 4 conflict,
  5 server unavailable or token refused, 6 the function failed`;

export function createProgram(): Command {
  const program = new Command('fission')
    .description('Deploys and manages functions on fission-ts.')
    .version(packageVersion())
    .enablePositionalOptions()
    .exitOverride()
    .configureHelp({ subcommandTerm: (command) => [command.name(), ...command.aliases()].join('|') })
    .addHelpText('after', EPILOGUE);

  program.commandsGroup('Workflow:');
  addDeployCommands(program);
  addApplyCommands(program);
  program.commandsGroup('Resources:');
  addFunctionCommands(program);
  addRouteCommands(program);
  addTimerCommands(program);
  addEnvironmentCommands(program);
  addSecretCommands(program);
  addCanaryCommands(program);
  program.commandsGroup('Help:').helpCommand('help [command]', 'show the flags of a command');
  addCommonParts(program, 'fission');
  return program;
}

/** --server is accepted at every level, so that it can stand anywhere on the line. */
function addCommonParts(command: Command, words: string): void {
  command
    .addOption(new Option('--server <url>', `the controller (default: FISSION_URL, or ${DEFAULT_SERVER})`))
    .showHelpAfterError(`See "${words} --help".`);
  for (const child of command.commands) addCommonParts(child, `${words} ${child.name()}`);
}
