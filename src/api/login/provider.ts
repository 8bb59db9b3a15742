// The CLI and the console talk to an OpenID Connect provider through this file.
import * as oidc from 'openid-client';
import { messageOf, PlatformError } from '../errors.js';
import type { ProviderClient, ProviderTokens } from './credential.js';

const TIMEOUT_SECONDS = 10;
/** A token is renewed this long before its end, or halfway through a shorter life. */
const MARGIN_MS = 60_000;
const TEMPORARY = ['server_error', 'temporarily_unavailable', 'slow_down'];

type Answer = oidc.TokenEndpointResponse & oidc.TokenEndpointResponseHelpers;

/** Gives `unauthorized` if the provider said no, and `unavailable` if asking again may help. */
export function providerError({ issuer }: Pick<ProviderClient, 'issuer'>, error: unknown): PlatformError {
  if (error instanceof PlatformError) return error;
  const who = `The login provider at ${issuer}`;
  if (error instanceof oidc.ResponseBodyError || error instanceof oidc.AuthorizationResponseError) {
    const reason = error.error_description ? `${error.error_description} (${error.error})` : error.error;
    return new PlatformError(
      TEMPORARY.includes(error.error) ? 'unavailable' : 'unauthorized',
      `${who} refused: ${reason}`,
    );
  }
  const { cause } = error as Error;
  const reason = messageOf(cause instanceof Error && cause.message ? cause : error);
  return new PlatformError('unavailable', `${who} is down, or did not answer as it should: ${reason}`);
}

/** Runs requests to the provider, with the settings from its discovery document. */
export async function askProvider<T>(
  client: Pick<ProviderClient, 'issuer' | 'clientId'>,
  ask: (config: oidc.Configuration) => Promise<T>,
): Promise<T> {
  try {
    const issuer = new URL(client.issuer);
    // eslint-disable-next-line @typescript-eslint/no-deprecated -- The operator chose an issuer without TLS.
    const execute = issuer.protocol === 'http:' ? [oidc.allowInsecureRequests] : [];
    const options = { execute, timeout: TIMEOUT_SECONDS };
    return await ask(await oidc.discovery(issuer, client.clientId, undefined, oidc.None(), options));
  } catch (error) {
    throw providerError(client, error);
  }
}

/** Some providers renew only the access token, which the API takes if it is a JWT for this client. */
export function tokensOf(answer: Answer, earlierRefreshToken?: string): ProviderTokens {
  const claims = answer.claims();
  // The life is counted from now, so that a wrong clock on this machine does no harm.
  const lifeMs = 1000 * (claims ? claims.exp - claims.iat : (answer.expiresIn() ?? 300));
  const expiresAt = Date.now() + lifeMs;
  return {
    token: answer.id_token ?? answer.access_token,
    refreshToken: answer.refresh_token ?? earlierRefreshToken,
    renewAt: expiresAt - Math.min(MARGIN_MS, lifeMs / 2),
    expiresAt,
  };
}

export const renewTokens = (client: ProviderClient, refreshToken: string): Promise<ProviderTokens> =>
  askProvider(client, async (config) => tokensOf(await oidc.refreshTokenGrant(config, refreshToken), refreshToken));

/** Ends a login at the provider too, if it offers a way. */
export function revokeTokens(client: ProviderClient, refreshToken: string): Promise<void> {
  return askProvider(client, async (config) => {
    if (!config.serverMetadata().revocation_endpoint) return;
    await oidc.tokenRevocation(config, refreshToken, { token_type_hint: 'refresh_token' });
  });
}
