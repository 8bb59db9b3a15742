import type { Command } from 'commander';
import { DEFAULT_NAMESPACE } from '../../api/resources/identity.js';
import { isTokenText } from '../../api/login/credential.js';
import { badInput } from '../failure.js';
import { namedNamespace, namespaceVariable } from '../flags/namespace.js';
import type { Logins } from '../login/login-file.js';
import { suggestNamespace } from '../output/suggest.js';
import type { Api } from './api.js';

export const DEFAULT_SERVER = 'http://127.0.0.1:31313';

/** Returns the server that the user named, if any. */
export function namedServer(command: Command): string | undefined {
  return command.optsWithGlobals<{ server?: string }>().server ?? (process.env.FISSION_URL?.trim() || undefined);
}

export const tokenVariable = (): string | undefined => process.env.FISSION_TOKEN?.trim() || undefined;

/** Spells an address in one way, since a login is found by it. */
export function serverUrl(server: string): string {
  const url = server.includes('://') ? server : `http://${server}`;
  if (!/^https?:/i.test(url) || !URL.canParse(url)) {
    throw badInput(`"${server}" is not the address of a server.`, `Write it like ${DEFAULT_SERVER}.`);
  }
  const { origin, pathname } = new URL(url);
  return origin + pathname.replace(/\/+$/, '');
}

export const savedLogins = async (): Promise<Logins> => (await import('../login/login-file.js')).readLogins();

/** Flags win over variables, and those over the saved login. A command that reads -n by itself passes `fixedNamespace`. */
export async function connect(command: Command, fixedNamespace?: string): Promise<Api> {
  const token = tokenVariable();
  if (token !== undefined && !isTokenText(token))
    throw badInput('FISSION_TOKEN is not a token, which is one word of printable ASCII characters.');
  const url = serverUrl(namedServer(command) ?? (await savedLogins()).current ?? DEFAULT_SERVER);
  // A login counts for its own server alone, and its namespace only together with its token.
  const login = token === undefined ? (await savedLogins()).servers[url] : undefined;
  const assumed = namespaceVariable() ?? login?.namespace ?? DEFAULT_NAMESPACE;
  const namespace = fixedNamespace ?? namedNamespace(command) ?? assumed;
  if (fixedNamespace === undefined) suggestNamespace(namespace, assumed);
  const { Api } = await import('./api.js');
  const saved = login?.credential && (await import('../login/saved-token.js')).savedToken(url, login.credential);
  return new Api(url, saved ?? (() => token), namespace);
}
