import { Inject, Injectable } from '@nestjs/common';
import { isDeepStrictEqual } from 'node:util';
import { PlatformError } from '../../../api/errors.js';
import { includesNamespace, parseKey, type ResourceId } from '../../../api/resources/identity.js';
import { RUNTIME_NAMES, stockRuntime } from '../../../api/runtimes/index.js';
import { Environment } from '../../../api/resources/environment.js';
import type { View } from '../../../api/resources/kinds.js';
import { CONFIG, type Config } from '../../platform/config/config.js';
import { usersOf } from '../../storage/resources/references.js';
import { type Check, KindStore } from '../crud/kind-store.js';
import type { Write } from '../crud/write.js';

/** The pool manager checks again at each start of an instance, so a user past this many is not served either. */
const MAX_USERS_READ = 100_000;

@Injectable()
export class EnvironmentStore extends KindStore<'environment'> {
  readonly kind = 'environment';
  protected readonly type = Environment;

  constructor(@Inject(CONFIG) private readonly config: Config) {
    super();
  }

  /** Compares all settings at once, so that no variable can be guessed by itself. */
  async isAsDescribed(id: ResourceId, body: unknown): Promise<boolean> {
    const settings = (view: object): unknown =>
      JSON.parse(JSON.stringify({ ...view, metadata: null, namespaces: null }));
    return isDeepStrictEqual(settings(this.validate(body, id)), settings(await this.get(id)));
  }

  protected override check(environment: View<'environment'>): Check[] {
    const { runtime, runContainerImageUrl: image, pool, serviceAccountName: account } = environment;
    const { backend, allowedServiceAccounts = [] } = this.config;
    const stock = stockRuntime(image);
    return [
      [!runtime && !image, 'runtime', 'give this, runContainerImageUrl or both'],
      [!!stock && !!runtime && stock !== runtime, 'runtime', `must be ${stock ?? ''}, which the image stands for`],
      [
        backend === 'process' && !!image && !stock && !runtime,
        'runContainerImageUrl',
        `this installation runs local processes, not images: also set runtime to one of ${RUNTIME_NAMES.join(', ')}`,
      ],
      [pool.min > pool.max, 'pool.min', `is ${pool.min}, and must not exceed pool.max, which is ${pool.max}`],
      [
        !!account && !allowedServiceAccounts.includes(account),
        'serviceAccountName',
        "is not in the installation's --allowed-service-accounts",
      ],
    ];
  }

  /** Refuses to leave a namespace whose functions still use the environment. */
  protected override async prepare({ change, resource }: Write<'environment'>): Promise<object> {
    const serves = (namespace: string): boolean => includesNamespace(resource.namespaces, namespace);
    if (!change.exists || (await change.version()).resource.namespaces.every(serves)) return {};
    const users = await usersOf(change.transaction, change.key, MAX_USERS_READ);
    const left = users.map(parseKey).find(({ namespace }) => !serves(namespace));
    if (!left) return {};
    const user = `the ${left.kind} "${left.name}" in "${left.namespace}"`;
    throw new PlatformError(
      'in_use',
      `The environment "${change.id.name}" is used by ${user}, so its namespaces must keep that one.`,
    );
  }
}
