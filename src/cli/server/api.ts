import { createInterface } from 'node:readline';
import { Readable } from 'node:stream';
import type { Dispatcher } from 'undici';
import { collectionPath, ControllerClient, resourcePath } from '../../api/clients/controller-client.js';
import type { RequestOptions } from '../../api/clients/http-client.js';
import { hasCode, PlatformError } from '../../api/errors.js';
import { HEADER } from '../../api/headers.js';
import type { JsonObject } from '../../api/json.js';
import type { LogLine } from '../../api/protocol/observations.js';
import { hasRole, type Identity } from '../../api/resources/access.js';
import { DEFAULT_NAMESPACE, installationId, type ResourceId } from '../../api/resources/identity.js';
import { type Kind, namespaceFor, type View, type WriteResult } from '../../api/resources/kinds.js';
import { namespaceUrl } from '../../api/routing/route-summary.js';
import { badInput, Failure } from '../failure.js';
import { nounOf } from '../kinds.js';
import { describeGrants } from '../output/format.js';
import { suggest } from '../output/suggest.js';

/** Gives the token for the next request. If the server has just `refused` one, it may give a newer one. */
export type TokenSource = (refused?: string) => Promise<string> | string | undefined;

/** This client works in one namespace, and adds the requests that only the CLI makes. */
export class Api extends ControllerClient {
  constructor(
    url: string,
    private readonly tokens: TokenSource = () => undefined,
    readonly namespace = DEFAULT_NAMESPACE,
  ) {
    super(url);
  }

  /** A provider's token can be refused before its end, as when its key is withdrawn, so a newer one gets one try. */
  override async raw(path: string, options: RequestOptions = {}): Promise<Dispatcher.ResponseData> {
    const send = (token: string | undefined): Promise<Dispatcher.ResponseData> =>
      super.raw(path, {
        ...options,
        headers: { ...(token && { authorization: `Bearer ${token}` }), ...options.headers },
      });
    const token = await this.tokens();
    const response = await send(token);
    if (response.headers[HEADER.error] !== 'unauthorized' || options.body instanceof Readable) return response;
    const newer = await this.tokens(token);
    if (newer === token) return response;
    await response.body.dump();
    return send(newer);
  }

  identity(): Promise<Identity> {
    return this.json('/v1/whoami');
  }

  /** A viewer reads variables and code as hidden, so a command that compares or copies them must not go on. */
  async requireDeployer(action: string): Promise<Identity> {
    const identity = await this.identity();
    if (hasRole(identity.grants, 'deployer', this.namespace)) return identity;
    const need = `${action} needs the role deployer in the namespace ${this.namespace}`;
    throw new PlatformError('forbidden', `${need}, and "${identity.name}" is ${describeGrants(identity.grants)}.`);
  }

  inNamespace(namespace: string): Api {
    return new Api(this.url, this.tokens, namespace);
  }

  /** Every name on a command line becomes an id here. */
  id(kind: Kind, name: string): ResourceId {
    return { namespace: namespaceFor(kind, this.namespace), name };
  }

  /** Returns the path of something below a resource, such as its `logs`. */
  path(kind: Kind, id: ResourceId, below: string): string {
    return resourcePath(kind, id, `/${below}`);
  }

  /** Lists what this namespace holds, or for a shared kind, what the installation does. */
  async all<K extends Kind>(kind: K, label?: string): Promise<View<K>[]> {
    return (await this.list(kind, { namespace: namespaceFor(kind, this.namespace), label })).items;
  }

  async find<K extends Kind>(kind: K, id: ResourceId, uid?: string): Promise<View<K> | undefined> {
    try {
      return await this.get(kind, id, uid);
    } catch (error) {
      if (hasCode(error, 'not_found')) return undefined;
      throw error;
    }
  }

  /** Creates a resource, or with `replacing`, replaces the one with that id. */
  write(kind: Kind, replacing: ResourceId | undefined, options: RequestOptions): Promise<WriteResult> {
    return replacing === undefined
      ? this.json(collectionPath(kind, namespaceFor(kind, this.namespace)), { ...options, method: 'POST' })
      : this.json(resourcePath(kind, replacing), { ...options, method: 'PUT' });
  }

  /** Checks the fields as a write would, except for references, and returns them with their defaults. */
  validate<K extends Kind>(kind: K, resource: JsonObject): Promise<View<K>> {
    return this.json('/v1/validate', {
      method: 'POST',
      query: { namespace: this.namespace },
      json: { kind, resource },
    });
  }

  async routerUrl(): Promise<string> {
    return (await this.json<{ routerUrl: string }>('/v1/info', { query: { namespace: this.namespace } })).routerUrl;
  }

  /** A misspelt namespace would otherwise look like an empty one. */
  async requireNamespace(): Promise<void> {
    if (this.namespace === DEFAULT_NAMESPACE || (await this.find('namespace', installationId(this.namespace)))) return;
    throw new Failure('notFound', `There is no namespace "${this.namespace}".`, {
      hint: `"fission namespace list" shows what exists, and "fission namespace create ${this.namespace}" makes it.`,
    });
  }

  /** Returns where the namespace's routes answer, if it has a host. */
  async publicUrl(): Promise<string | undefined> {
    const [routerUrl, { hosts }] = await Promise.all([
      this.routerUrl(),
      this.get('namespace', installationId(this.namespace)),
    ]);
    return namespaceUrl(routerUrl, this.namespace, hosts);
  }

  /** Returns the whole uid of the version that starts with the given text. */
  async fullUid(kind: Kind, id: ResourceId, prefix: string | undefined): Promise<string | undefined> {
    if (prefix === undefined) return undefined;
    const uids = (await this.versions(kind, id)).map(({ metadata }) => metadata.uid);
    const [found, other] = uids.filter((uid) => uid.startsWith(prefix));
    const hint = `${suggest(`${nounOf(kind)} versions ${id.name}`)} lists them.`;
    if (found === undefined) throw new Failure('notFound', `${id.name} has no version "${prefix}".`, { hint });
    if (other !== undefined) throw badInput(`Several versions of ${id.name} start with "${prefix}".`, hint);
    return found;
  }

  async *logLines(id: ResourceId, log: 'logs' | 'build-logs', options: RequestOptions): AsyncGenerator<LogLine> {
    const timeoutMs = options.query?.follow ? 0 : undefined;
    const { body } = await this.send(this.path('function', id, log), { ...options, timeoutMs });
    try {
      for await (const line of createInterface({ input: body })) {
        if (line.trim() !== '') yield JSON.parse(line) as LogLine;
      }
    } finally {
      body.on('error', () => undefined).destroy();
    }
  }
}
