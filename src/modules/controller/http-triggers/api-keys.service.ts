import { Injectable } from '@nestjs/common';
import { randomUUID } from 'node:crypto';
import { hasCode } from '../../../api/errors.js';
import { digestOfKey, type KeyAnswer, type KeyDigests, type KeyQuery } from '../../../api/protocol/api-keys.js';
import { keyOf } from '../../../api/resources/identity.js';
import { ResourceStore } from '../../storage/resources/resource-store.js';
import { SecretStore } from '../secrets/secret-store.js';

/** Gives routers the digests of a route's API keys. */
@Injectable()
export class ApiKeysService {
  constructor(
    private readonly resources: ResourceStore,
    private readonly secrets: SecretStore,
  ) {}

  async answer({ namespace, secret, route }: KeyQuery): Promise<KeyAnswer> {
    try {
      const { version } = await this.resources.get(keyOf('httptrigger', { namespace, name: route }));
      if (version.resource.auth?.apiKeys?.secret !== secret) return { unnamed: true };
      return digestsOf(await this.secrets.variables(namespace, [secret]));
    } catch (error) {
      if (hasCode(error, 'not_found')) return { unnamed: true };
      if (hasCode(error, 'function_load_failed')) return { unreadable: error.message };
      throw error;
    }
  }
}

/** A header cannot start or end with white space, which a pasted value or a file often does. */
function digestsOf(values: Record<string, string>): KeyDigests {
  const salt = randomUUID();
  const digests = Object.keys(values)
    .sort()
    .flatMap((name): KeyDigests['digests'] => {
      const key = Buffer.from(values[name]?.trim() ?? '').toString('latin1');
      return key === '' ? [] : [[digestOfKey(salt, key), name]];
    });
  return { salt, digests };
}
