import { createContext } from 'preact';
import { useContext } from 'preact/hooks';
import { hasRole, type Identity } from '../../api/resources/access.js';
import { type Answer, api, body } from '../api/client.js';
import { currentNamespace } from '../api/namespace.js';

export interface Access {
  identity: Identity;
  /** These are the ones in which the user has a role. */
  namespaces: Answer<'/v1/namespaces'>;
}

export const AccessContext = createContext<Access | undefined>(undefined);

export async function loadAccess(signal: AbortSignal): Promise<Access> {
  const identity = await body(api.GET('/v1/whoami', { signal }));
  const namespaces = identity.namespaces.length > 0 ? await body(api.GET('/v1/namespaces', { signal })) : [];
  return { identity, namespaces };
}

/** Pages leave out what the server would refuse anyway. */
export const useMayDeploy = (): boolean =>
  hasRole(useContext(AccessContext)?.identity.grants ?? [], 'deployer', currentNamespace());

export const useHosts = (): string[] | undefined =>
  useContext(AccessContext)?.namespaces.find(({ metadata }) => metadata.name === currentNamespace())?.hosts;
