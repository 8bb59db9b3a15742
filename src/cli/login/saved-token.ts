import { hasCode } from '../../api/errors.js';
import type { Credential } from '../../api/login/credential.js';
import { Failure } from '../failure.js';
import type { TokenSource } from '../server/api.js';
import { changeLogins } from './login-file.js';

const ended = (url: string, reason: string): Failure =>
  new Failure('unavailable', `Your login to ${url} has ended. ${reason}`, {
    hint: `Log in again with "fission login ${url}".`,
  });

/** Replaces a token that is old or refused, unless another command has done so meanwhile. */
function renew(url: string, stale: string): Promise<Credential> {
  return changeLogins(async ({ servers }) => {
    const login = servers[url];
    if (!login?.credential) throw ended(url, 'You have logged out.');
    const { credential } = login;
    if (!credential.provider || (credential.token !== stale && Date.now() < credential.renewAt)) return credential;
    const { provider, refreshToken } = credential;
    if (refreshToken === undefined) throw ended(url, 'The provider gave no refresh token to renew it with.');
    const { renewTokens } = await import('../../api/login/provider.js');
    const tokens = await renewTokens(provider, refreshToken).catch((error: unknown) => {
      throw hasCode(error, 'unauthorized') ? ended(url, error.message) : error;
    });
    return (login.credential = { provider, ...tokens });
  });
}

/** Gives the token of a saved login, and renews a provider's token whenever it is near its end. */
export function savedToken(url: string, saved: Credential): TokenSource {
  let held = saved;
  let renewal: Promise<Credential> | undefined;
  return async (refused) => {
    const old = held;
    if (!old.provider || (old.token !== refused && Date.now() < old.renewAt)) return old.token;
    try {
      held = await (renewal ??= renew(url, old.token).finally(() => (renewal = undefined)));
    } catch (error) {
      // A token that has a little time left outlasts a short outage of the provider.
      if (old.token === refused || Date.now() >= old.expiresAt) throw error;
    }
    return held.token;
  };
}
