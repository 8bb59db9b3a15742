import type { Command } from 'commander';
import { DEFAULT_NAMESPACE } from '../../api/resources/identity.js';
import { badInput } from '../failure.js';
import { namedNamespace, namespaceVariable } from '../flags/namespace.js';
import { suggestNamespace } from '../output/suggest.js';
import type { Api } from './api.js';

export const DEFAULT_SERVER = 'http://127.0.0.1:31313';

/** Returns the server that the user named, if any. */
export function namedServer(command: Command): string | undefined {
  return command.optsWithGlobals<{ server?: string }>().server ?? (process.env.FISSION_URL?.trim() || undefined);
}

export async function connect(command: Command): Promise<Api> {
  const server = namedServer(command) ?? DEFAULT_SERVER;
  const url = server.includes('://') ? server : `http://${server}`;
  if (!/^https?:/.test(url) || !URL.canParse(url)) {
    throw badInput(`"${server}" is not the address of a server.`, `Write it like ${DEFAULT_SERVER}.`);
  }
  const namespace = namedNamespace(command) ?? DEFAULT_NAMESPACE;
  suggestNamespace(namespace, namespaceVariable());
  const { Api } = await import('./api.js');
  return new Api(url, process.env.FISSION_TOKEN?.trim(), namespace);
}
