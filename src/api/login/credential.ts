import type { Login } from '../resources/access.js';

export type ProviderClient = NonNullable<Login['oidc']>;

/** The times are in milliseconds, by the clock of the machine that holds the tokens. */
export interface ProviderTokens {
  token: string;
  refreshToken?: string;
  renewAt: number;
  expiresAt: number;
}

/** A provider's login is renewed only at the provider that made it, whatever a server names later. */
export interface ProviderLogin extends ProviderTokens {
  provider: ProviderClient;
}

/** A token that an admin made is kept as it is. */
export type Credential = ProviderLogin | { token: string; provider?: undefined };

export const isTokenText = (text: string): boolean => /^[\x21-\x7e]+$/.test(text);
