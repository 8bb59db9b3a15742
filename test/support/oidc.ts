import { generateKeyPairSync, randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import { text } from 'node:stream/consumers';
import { importJWK, SignJWT } from 'jose';
import Provider from 'oidc-provider';
import { freePorts } from './processes.mjs';

export interface OidcOptions {
  /** A port on 127.0.0.1 need not be named: `http://127.0.0.1/console/`, the default, stands for any. */
  redirectUris?: string[];
  /** ID tokens and access tokens last this long. */
  tokenSeconds?: number;
  /** This maps an account to its `groups` claim. Any other account is in the one group of its own name. */
  groups?: Record<string, string[]>;
}

const SCOPE = 'openid email profile offline_access';

/** The library's own pages load a font from the internet. */
const page = (body: string) => `<!doctype html><title>Test provider</title>${body}`;

function newKey() {
  const { privateKey } = generateKeyPairSync('rsa', { modulusLength: 2048 });
  return { ...privateKey.export({ format: 'jwk' }), kid: randomUUID(), alg: 'RS256', use: 'sig' };
}

/** A real OpenID Connect provider on loopback, with the device flow, PKCE and refresh tokens, for one public client. */
export class OidcProvider {
  readonly clientId = 'fission';
  readonly issuer: string;
  private keys = [newKey()];
  /** Sessions, codes and refresh tokens outlive a rotation and a stop. */
  private readonly stored = new Map<string, any>();
  private provider!: Provider;
  private handler!: (request: IncomingMessage, response: ServerResponse) => unknown;
  private readonly server = createServer((request, response) => {
    if (!request.url!.startsWith('/interaction/')) return this.handler(request, response);
    this.interact(request, response).catch((error) => response.writeHead(400).end(String(error)));
  });

  private constructor(
    private readonly port: number,
    /** A change to `groups` or `tokenSeconds` holds for the next token. */
    readonly options: OidcOptions,
  ) {
    this.issuer = `http://127.0.0.1:${port}`;
    this.configure();
  }

  static async create(options: OidcOptions = {}): Promise<OidcProvider> {
    const [port] = await freePorts(1);
    const provider = new OidcProvider(port, options);
    await provider.start();
    return provider;
  }

  /** Returns the flags with which an installation takes its tokens. It needs `token` too. */
  flags(roles: string) {
    return { 'oidc-issuer': this.issuer, 'oidc-client-id': this.clientId, 'oidc-roles': roles };
  }

  async start() {
    if (!this.server.listening) await once(this.server.listen(this.port, '127.0.0.1'), 'listening');
  }

  async stop() {
    if (!this.server.listening) return;
    this.server.close().closeAllConnections();
    await once(this.server, 'close');
  }

  /** Signs with a new key from now on. The old ones stay published, unless they are withdrawn. */
  rotateKeys({ withdrawOld = false } = {}) {
    this.keys = [newKey(), ...(withdrawOld ? [] : this.keys)];
    this.configure();
  }

  /** Does in a browser what a user does with the URL of a device flow. In a real one, fill in `login` and submit. */
  async approveDevice(verificationUriComplete: string, account: string) {
    const cookies = new Map<string, string>();
    let [url, body]: [URL, URLSearchParams?] = [new URL(verificationUriComplete)];
    for (let step = 0; step < 12; step++) {
      const headers = { cookie: [...cookies.values()].join('; ') };
      const response = await fetch(url, { method: body ? 'POST' : 'GET', body, headers, redirect: 'manual' });
      for (const [pair] of response.headers.getSetCookie().map((cookie) => cookie.split(';')))
        cookies.set(pair.split('=')[0], pair);
      const html = await response.text();
      if (html.includes('You are signed in')) return;
      const location = response.headers.get('location');
      const next = location ?? /<form[^>]* action="([^"]*)"/.exec(html)?.[1];
      if (next === undefined) throw new Error(`The provider answered ${response.status}: ${html}`);
      const hidden = [...html.matchAll(/<input type="hidden" name="(\w+)" value="([^"]*)"/g)];
      const fields = [...hidden.map(([, name, value]) => [name, value]), ['login', account]];
      [url, body] = [new URL(next, url), location ? undefined : new URLSearchParams(fields)];
    }
    throw new Error('The provider never confirmed the device.');
  }

  /** Goes through the device flow, and returns the token endpoint's answer. */
  async login(account: string): Promise<{ id_token: string; access_token: string; refresh_token: string }> {
    const post = async (path: string, fields: object): Promise<any> => {
      const body = new URLSearchParams({ client_id: this.clientId, ...fields });
      const response = await fetch(this.issuer + path, { method: 'POST', body });
      if (!response.ok) throw new Error(`${path} answered ${response.status}: ${await response.text()}`);
      return response.json();
    };
    const { device_code, verification_uri_complete } = await post('/device/auth', { scope: SCOPE });
    await this.approveDevice(verification_uri_complete, account);
    return post('/token', { grant_type: 'urn:ietf:params:oauth:grant-type:device_code', device_code });
  }

  /** Signs any claims with the current key, for tokens that the provider would not issue. */
  async sign(claims: object): Promise<string> {
    const [key] = this.keys;
    const usual = { iss: this.issuer, aud: this.clientId, sub: 'someone', exp: Math.floor(Date.now() / 1000) + 600 };
    return new SignJWT({ ...usual, ...claims })
      .setProtectedHeader({ alg: key.alg, kid: key.kid })
      .sign(await importJWK(key));
  }

  /** Any name signs in, with no password, and consents to all that is asked. */
  private async interact(request: IncomingMessage, response: ServerResponse) {
    const { params, session } = await this.provider.interactionDetails(request, response);
    const accountId = new URLSearchParams(await text(request)).get('login') ?? session?.accountId;
    if (!accountId) {
      const form = `<form method="post" action="${request.url}"><input name="login"><button>Sign in</button></form>`;
      return void response.writeHead(200, { 'content-type': 'text/html' }).end(page(form));
    }
    const grant = new this.provider.Grant({ accountId, clientId: this.clientId });
    grant.addOIDCScope(String(params.scope));
    const result = { login: { accountId }, consent: { grantId: await grant.save() } };
    await this.provider.interactionFinished(request, response, result);
  }

  private configure() {
    const { options, stored } = this;
    const tokenSeconds = () => options.tokenSeconds ?? 600;
    const lasting = ['AuthorizationCode', 'DeviceCode', 'Grant', 'Interaction', 'RefreshToken', 'Session'];
    const show = (context, body: string) => void (context.body = page(body));
    this.provider = new Provider(this.issuer, {
      adapter: (model) => adapterOf(stored, model),
      jwks: { keys: this.keys },
      cookies: { keys: ['only for tests'] },
      clients: [
        {
          client_id: this.clientId,
          application_type: 'native',
          token_endpoint_auth_method: 'none',
          grant_types: ['authorization_code', 'refresh_token', 'urn:ietf:params:oauth:grant-type:device_code'],
          redirect_uris: options.redirectUris ?? ['http://127.0.0.1/console/'],
        },
      ],
      clientBasedCORS: () => true,
      pkce: { required: () => true },
      issueRefreshToken: () => true,
      expiresWithSession: () => false,
      conformIdTokenClaims: false,
      claims: { openid: ['sub'], email: ['email', 'email_verified'], profile: ['groups'] },
      findAccount: (_context, sub) => ({
        accountId: sub,
        claims: () => ({
          sub,
          email: `${sub}@example.com`,
          email_verified: true,
          groups: options.groups?.[sub] ?? [sub],
        }),
      }),
      ttl: {
        ...Object.fromEntries(lasting.map((model) => [model, 600])),
        IdToken: tokenSeconds,
        AccessToken: tokenSeconds,
      },
      renderError: (context, problem) => {
        context.body = problem;
      },
      features: {
        devInteractions: { enabled: false },
        rpInitiatedLogout: { enabled: false },
        revocation: { enabled: true },
        deviceFlow: {
          enabled: true,
          userCodeInputSource: (context, form) => show(context, form),
          userCodeConfirmSource: (context, form) =>
            show(context, `${form}<button form="op.deviceConfirmForm">Go on</button>`),
          successSource: (context) => show(context, 'You are signed in.'),
        },
      },
    });
    this.provider.on('server_error', (_context, error) => console.error(error));
    this.handler = this.provider.callback();
  }
}

function adapterOf(stored: Map<string, any>, model: string) {
  const key = (id: string) => `${model} ${id}`;
  const having = (field: string, value: string) =>
    [...stored].filter(([name, record]) => name.startsWith(key('')) && record[field] === value);
  return {
    upsert: async (id, record) => void stored.set(key(id), record),
    find: async (id) => stored.get(key(id)),
    findByUid: async (uid) => having('uid', uid)[0]?.[1],
    findByUserCode: async (code) => having('userCode', code)[0]?.[1],
    consume: async (id) => void (stored.get(key(id)).consumed = Math.floor(Date.now() / 1000)),
    destroy: async (id) => void stored.delete(key(id)),
    revokeByGrantId: async (id) => having('grantId', id).forEach(([name]) => stored.delete(name)),
  };
}
