import { Inject, Injectable } from '@nestjs/common';
import { hash, randomBytes } from 'node:crypto';
import { PlatformError } from '../../../api/errors.js';
import { TOKEN_PREFIX } from '../../../api/resources/access.js';
import { ALL_NAMESPACES, installationId, keyOf } from '../../../api/resources/identity.js';
import type { View, WriteResult } from '../../../api/resources/kinds.js';
import { Token } from '../../../api/resources/token.js';
import { refuse } from '../../../api/validation/parse.js';
import { CONFIG, type Config } from '../../platform/config/config.js';
import { KEY } from '../../storage/layout.js';
import type { ResourceChange } from '../../storage/resources/resource-change.js';
import { type Check, KindStore } from '../crud/kind-store.js';
import type { Write, WriteOptions, Written } from '../crud/write.js';

export interface TokenData {
  sha256: string;
}

type TokenWrite = Write<'token', TokenData, WriteOptions & Partial<TokenData>>;

/** Each namespace that a write adds is a guard of its transaction, and etcd takes 128 of those. */
const MAX_ADDED = 100;

/** A token is 256 random bits, so a slow hash would add nothing. */
export const digestOf = (token: string): string => hash('sha256', token);

/** A token's value is made once, with the resource. Later writes change its rights, and keep the value. */
@Injectable()
export class TokenStore extends KindStore<'token', TokenData, TokenWrite['options']> {
  readonly kind = 'token';
  protected readonly type = Token;
  protected override readonly keepVersions = 1;

  constructor(@Inject(CONFIG) private readonly config: Config) {
    super();
  }

  override async create(namespace: string, body: unknown, options: WriteOptions): Promise<Written> {
    if (this.config.token === undefined) {
      const detail = 'Without --token, the API asks nobody for a token, so one would guard nothing. Set --token first.';
      throw new PlatformError('forbidden', detail);
    }
    const token = TOKEN_PREFIX + randomBytes(32).toString('hex');
    const { result, revision } = await super.create(namespace, body, { ...options, sha256: digestOf(token) });
    return { result: { ...result, token } as WriteResult, revision };
  }

  override rollback(): never {
    throw PlatformError.invalid({ field: 'uid', message: 'a token keeps no old versions; write its rights again' });
  }

  protected override check({ namespaces }: View<'token'>): Check[] {
    return [[namespaces.length > 1 && namespaces.includes(ALL_NAMESPACES), 'namespaces', 'may hold "*" only alone']];
  }

  protected override async prepare(write: TokenWrite): Promise<{ data: TokenData }> {
    const { change, resource, base, options } = write;
    resource.namespaces = [...new Set(resource.namespaces)];
    resource.expiresAt &&= new Date(resource.expiresAt).toISOString();
    if (!base && resource.expiresAt !== undefined && Date.parse(resource.expiresAt) <= Date.now()) {
      throw PlatformError.invalid({ field: 'expiresAt', message: 'is in the past' });
    }
    await checkNamespaces(write);
    change.transaction.put(KEY.tokensChanged, resource.metadata.uid);
    return { data: base?.data ?? { sha256: options.sha256 ?? '' } };
  }

  protected override release({ transaction, currentUid = '' }: ResourceChange<'token', TokenData>): void {
    transaction.put(KEY.tokensChanged, `${currentUid} deleted`);
  }
}

/** A right in a namespace that does not exist would pass to whoever gets that name later. */
async function checkNamespaces({ change, resource: { namespaces }, base }: TokenWrite): Promise<void> {
  const field = 'namespaces';
  // The list of a stored token may become empty, as its namespaces are deleted.
  if (!base && namespaces.length === 0) refuse([{ field, message: 'must name a namespace, or be ["*"]' }]);
  const added = namespaces.filter((name) => name !== ALL_NAMESPACES && !base?.resource.namespaces.includes(name));
  if (added.length > MAX_ADDED) refuse([{ field, message: `may gain ${MAX_ADDED} namespaces with one write` }]);
  const found = await Promise.all(
    added.map((name) => change.transaction.need(KEY.current(keyOf('namespace', installationId(name))))),
  );
  refuse(added.flatMap((name, at) => (found[at] ? [] : { field, message: `there is no namespace named "${name}"` })));
}
