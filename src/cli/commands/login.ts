import type { Command } from 'commander';
import { badInput } from '../failure.js';
import { namedNamespace } from '../flags/namespace.js';
import { describeGrants } from '../output/format.js';
import { formatTable, outputOption, printData } from '../output/print.js';
import { say, warn } from '../output/terminal.js';
import { connect, DEFAULT_SERVER, namedServer, savedLogins, serverUrl, tokenVariable } from '../server/connect.js';

function givenServer(command: Command, argument: string | undefined): string | undefined {
  const { server } = command.optsWithGlobals<{ server?: string }>();
  if (argument !== undefined && server !== undefined && serverUrl(argument) !== serverUrl(server))
    throw badInput(`Two servers are given: "${argument}" and "${server}".`);
  const given = argument ?? namedServer(command);
  return given === undefined ? undefined : serverUrl(given);
}

function warnOfVariables(url: string): void {
  const server = process.env.FISSION_URL?.trim();
  if (tokenVariable() !== undefined) warn('FISSION_TOKEN is set, and commands use it in place of this login.');
  if (server && serverUrl(server) !== url) warn(`FISSION_URL is set, so commands still go to ${server}.`);
}

export function defineLogin(login: Command): void {
  login
    .description(
      "Keeps a server and its token for later commands. It logs in at the server's provider if it has one, and otherwise reads a token from a hidden prompt or standard input. With -n, commands work in that namespace.",
    )
    .argument('[url]', 'the controller (default: the one that commands go to)')
    .option('--with-token', 'read a token even if the server has a provider')
    .action(async (argument: string | undefined, { withToken }: { withToken?: boolean }) => {
      const url = givenServer(login, argument) ?? (await savedLogins()).current ?? DEFAULT_SERVER;
      await (await import('../login/login.js')).logIn(url, { withToken, namespace: namedNamespace(login) });
      warnOfVariables(url);
    });
}

export function defineLogout(logout: Command): void {
  logout
    .description('Forgets the login to a server. A token that an admin made stays valid until it is revoked.')
    .argument('[url]', 'the controller (default: the one that commands go to)')
    .action(async (argument: string | undefined) => {
      await (await import('../login/login.js')).logOut(givenServer(logout, argument));
      if (tokenVariable() !== undefined) warn('FISSION_TOKEN is set, and commands go on using it.');
    });
}

export function defineWhoami(whoami: Command): void {
  whoami.addOption(outputOption()).action(async () => {
    const api = await connect(whoami);
    const identity = await api.identity();
    if (await printData(whoami, { ...identity, server: api.url, namespace: api.namespace })) return;
    const facts = { name: identity.name, rights: describeGrants(identity.grants), server: api.url };
    say(formatTable(Object.entries({ ...facts, namespace: api.namespace })));
  });
}
