import { hasCode } from '../../api/errors.js';
import type { Credential, ProviderLogin } from '../../api/login/credential.js';

const KEY = 'fission-credential';

/** Keeps the credential for as long as the browser tab lives, and never in a cookie, which other sites could use. */
class Session extends EventTarget {
  /** The server has asked for a token that the console lacks. */
  locked = false;
  /** This says why the user has to sign in again. */
  problem: unknown;
  private renewal: Promise<void> | undefined;

  get credential(): Credential | null {
    return JSON.parse(sessionStorage.getItem(KEY) ?? 'null') as Credential | null;
  }

  /** Gives the token for a request. A provider's is renewed near its end, or if the server has `refused` it. */
  async token(refused?: string): Promise<string | undefined> {
    const held = this.credential;
    if (held?.provider && (held.token === refused || Date.now() >= held.renewAt)) {
      await (this.renewal ??= this.renew(held).finally(() => (this.renewal = undefined)));
    }
    return this.credential?.token;
  }

  signIn(credential: Credential): void {
    sessionStorage.setItem(KEY, JSON.stringify(credential));
    this.change(false, undefined);
  }

  lock(problem?: unknown): void {
    sessionStorage.removeItem(KEY);
    this.change(true, problem);
  }

  /** The tab forgets the login even if the provider cannot be told. */
  async signOut(): Promise<void> {
    const held = this.credential;
    this.lock();
    if (!held?.provider || held.refreshToken === undefined) return;
    const { revokeTokens } = await import('../../api/login/provider.js');
    await revokeTokens(held.provider, held.refreshToken).catch(() => undefined);
  }

  private async renew({ provider, token, refreshToken, expiresAt }: ProviderLogin): Promise<void> {
    if (refreshToken === undefined) return;
    try {
      const tokens = await (await import('../../api/login/provider.js')).renewTokens(provider, refreshToken);
      // The user may have signed out meanwhile.
      if (this.credential?.token === token) sessionStorage.setItem(KEY, JSON.stringify({ provider, ...tokens }));
    } catch (error) {
      if (hasCode(error, 'unauthorized')) this.lock(new Error(`Your session has ended. ${error.message}`));
      else if (Date.now() >= expiresAt) throw error;
    }
  }

  private change(locked: boolean, problem: unknown): void {
    [this.locked, this.problem] = [locked, problem];
    this.dispatchEvent(new Event('change'));
  }
}

export const session = new Session();
