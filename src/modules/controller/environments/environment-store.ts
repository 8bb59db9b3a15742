import { Inject, Injectable } from '@nestjs/common';
import { RUNTIME_NAMES, stockRuntime } from '../../../api/runtimes/index.js';
import { Environment } from '../../../api/resources/environment.js';
import type { View } from '../../../api/resources/kinds.js';
import { CONFIG, type Config } from '../../platform/config/config.js';
import { type Check, KindStore } from '../crud/kind-store.js';

@Injectable()
export class EnvironmentStore extends KindStore<'environment'> {
  readonly kind = 'environment';
  protected readonly type = Environment;

  constructor(@Inject(CONFIG) private readonly config: Config) {
    super();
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
}
