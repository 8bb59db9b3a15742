// This file loads no class, so programs without Nest can read it.
import { includesNamespace } from './identity.js';

/** Each role may do all that the ones before it may. */
export const ROLE_NAMES = ['viewer', 'deployer', 'admin'] as const;
export type RoleName = (typeof ROLE_NAMES)[number];

/** Every stored token starts with this, so that a scanner for leaked credentials can know one. */
export const TOKEN_PREFIX = 'fission_';

/** An answer has this in place of a value that its reader may not see. */
export const HIDDEN = '(hidden)';

export interface Grant {
  role: RoleName;
  namespaces: string[];
}

/** `GET /v1/whoami` gives this. `role` and `namespaces` sum up `grants`, of which only an OIDC user has several. */
export interface Identity extends Grant {
  name: string;
  grants: Grant[];
}

/** `GET /v1/login` gives this. */
export interface Login {
  required: boolean;
  oidc?: { issuer: string; clientId: string; scope: string };
}

export const isAtLeast = (role: RoleName, least: RoleName): boolean =>
  ROLE_NAMES.indexOf(role) >= ROLE_NAMES.indexOf(least);

/** Tells whether one grant gives both the role and the namespace. Only a grant for `*` includes `*`. */
export const hasRole = (grants: readonly Grant[], least: RoleName, namespace: string): boolean =>
  grants.some(({ role, namespaces }) => isAtLeast(role, least) && includesNamespace(namespaces, namespace));
