import type { Type } from '@nestjs/common';
import type { Config } from '../../platform/config/config.js';

const BACKENDS: Record<Config['backend'], () => Promise<Type>> = {
  process: async () => (await import('./process/process.module.js')).ProcessModule,
  kubernetes: async () => (await import('./kubernetes/kubernetes.module.js')).KubernetesModule,
};

/** The Nest module that exports `Backend` and `Leadership`. Only the chosen one is imported. */
export function loadBackend({ backend }: Config): Promise<Type> {
  return BACKENDS[backend]();
}
