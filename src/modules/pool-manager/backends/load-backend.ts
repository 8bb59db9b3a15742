import type { Type } from '@nestjs/common';
import type { Config } from '../../platform/config/config.js';
import { StartupError } from '../../platform/startup-error.js';

const BACKENDS: Partial<Record<Config['backend'], () => Promise<Type>>> = {
  process: async () => (await import('./process/process.module.js')).ProcessModule,
};

/** The Nest module that exports `Backend` and `Leadership`. Only the chosen one is imported. */
export function loadBackend({ backend }: Config): Promise<Type> {
  const load = BACKENDS[backend];
  if (!load) throw new StartupError(`the ${backend} backend is not built yet`);
  return load();
}
