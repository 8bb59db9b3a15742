import { hasCode, messageOf } from '../../api/errors.js';
import type { Credential } from '../../api/login/credential.js';
import type { Identity, Login } from '../../api/resources/access.js';
import { ALL_NAMESPACES } from '../../api/resources/identity.js';
import { Failure } from '../failure.js';
import { describeGrants } from '../output/format.js';
import { note, say, warn } from '../output/terminal.js';
import { Api } from '../server/api.js';
import { changeLogins, loginFile, readLogins } from './login-file.js';
import { hasPipedInput, readToken } from './read-token.js';

interface LoginOptions {
  withToken?: boolean;
  namespace?: string;
}

function isExposed(url: string): boolean {
  const { protocol, hostname } = new URL(url);
  return protocol === 'http:' && !/^(127(\.\d+){3}|\[::1\]|(.+\.)?localhost)$/.test(hostname);
}

async function obtainCredential(url: string, { withToken }: LoginOptions): Promise<Credential | undefined> {
  const { required, oidc } = await new Api(url).json<Login>('/v1/login');
  if (!required) return undefined;
  if (isExposed(url)) warn(`${url} is not https, so others on the network can read the token.`);
  if (!oidc || withToken || (await hasPipedInput())) return { token: await readToken() };
  return (await import('./device-flow.js')).logInWithDevice(oidc);
}

const onlyNamespace = ({ namespaces }: Identity): string | undefined =>
  namespaces.length === 1 && namespaces[0] !== ALL_NAMESPACES ? namespaces[0] : undefined;

/** Saves a login once the server has taken its token, and makes that server the one that commands go to. */
export async function logIn(url: string, options: LoginOptions): Promise<void> {
  // A file that cannot be read should be known before the user has gone through a login.
  readLogins();
  const credential = await obtainCredential(url, options);
  const api = new Api(url, () => credential?.token, options.namespace);
  const identity = await api.identity().catch((error: unknown) => {
    if (!hasCode(error, 'unauthorized', 'forbidden')) throw error;
    throw new Failure('unavailable', error.message, { hint: 'Nothing was saved.' });
  });
  if (options.namespace !== undefined) await api.requireNamespace();
  const namespace = options.namespace ?? onlyNamespace(identity);
  await changeLogins((logins) => {
    logins.current = url;
    logins.servers[url] = { namespace, credential };
  });

  if (credential) say(`Logged in to ${url} as ${identity.name}, ${describeGrants(identity.grants)}`, 'green');
  else say(`Commands now go to ${url}, which asks for no token`, 'green');
  if (namespace !== undefined) note(`Commands work in the namespace ${namespace} unless -n names another.`);
  note(`Saved in ${loginFile()}`, 'dim');
  if (credential?.provider && credential.refreshToken === undefined) {
    warn(`the provider gave no refresh token, so this login ends at ${new Date(credential.expiresAt).toISOString()}.`);
  }
}

/** Forgets the login to one server, which is the current one unless `named` says otherwise. */
export async function logOut(named: string | undefined): Promise<void> {
  const { current, servers } = readLogins();
  const url = named ?? current;
  if (url === undefined || !servers[url]) {
    note(`You are not logged in${url === undefined ? '' : ` to ${url}`}.`);
    return;
  }
  const credential = await changeLogins((logins) => {
    const forgotten = logins.servers[url]?.credential;
    Reflect.deleteProperty(logins.servers, url);
    if (logins.current === url) logins.current = undefined;
    return forgotten;
  });
  say(`Logged out of ${url}`);
  if (!credential?.provider || credential.refreshToken === undefined) return;
  const { revokeTokens } = await import('../../api/login/provider.js');
  await revokeTokens(credential.provider, credential.refreshToken).catch((error: unknown) =>
    warn(`the login is gone from this machine, but was not ended at the provider. ${messageOf(error)}`),
  );
}
