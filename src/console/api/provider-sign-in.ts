// This file signs in at an OpenID Connect provider, with an authorization code and PKCE.
import * as oidc from 'openid-client';
import type { ProviderClient, ProviderLogin } from '../../api/login/credential.js';
import { askProvider, tokensOf } from '../../api/login/provider.js';

const KEY = 'fission-sign-in';

interface Attempt {
  provider: ProviderClient;
  verifier: string;
  state: string;
  nonce: string;
  /** The user was at this place in the console. */
  returnTo: string;
}

/** Sends the browser to the provider. */
export async function startSignIn(provider: ProviderClient): Promise<void> {
  if (!isSecureContext) throw new Error('A browser allows this only if the console is on https, or on localhost.');
  const [verifier, state, nonce] = [oidc.randomPKCECodeVerifier(), oidc.randomState(), oidc.randomNonce()];
  const parameters = {
    redirect_uri: location.origin + location.pathname,
    scope: provider.scope,
    code_challenge: await oidc.calculatePKCECodeChallenge(verifier),
    code_challenge_method: 'S256',
    state,
    nonce,
  };
  const url = await askProvider(provider, (config) => Promise.resolve(oidc.buildAuthorizationUrl(config, parameters)));
  const attempt: Attempt = { provider, verifier, state, nonce, returnTo: location.search + location.hash };
  sessionStorage.setItem(KEY, JSON.stringify(attempt));
  location.assign(url);
}

/** Takes the provider's answer out of the address, and trades its code for tokens. An attempt counts once. */
export async function finishSignIn(): Promise<ProviderLogin> {
  const answer = new URL(location.href);
  const attempt = JSON.parse(sessionStorage.getItem(KEY) ?? 'null') as Attempt | null;
  sessionStorage.removeItem(KEY);
  history.replaceState(null, '', location.pathname + (attempt?.returnTo ?? ''));
  if (attempt?.state !== answer.searchParams.get('state')) {
    throw new Error('That answer belongs to no sign-in that was started in this tab. Sign in again.');
  }
  const { provider, verifier, state, nonce } = attempt;
  const checks = { pkceCodeVerifier: verifier, expectedState: state, expectedNonce: nonce };
  return askProvider(provider, async (config) => ({
    provider,
    ...tokensOf(await oidc.authorizationCodeGrant(config, answer, checks)),
  }));
}
