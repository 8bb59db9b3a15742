import type { FactoryProvider } from '@nestjs/common';
import { CONFIG, type Config } from '../../platform/config/config.js';
import { Backend } from '../backends/backend.js';
import { GenericPool } from './generic-pool.js';

export type GenericPoolFactory = (environment: string) => GenericPool;

/** There is a GenericPool per environment, so its token stands for the function that makes one. */
export const genericPoolFactory: FactoryProvider<GenericPoolFactory> = {
  provide: GenericPool,
  inject: [Backend, CONFIG],
  useFactory: (backend: Backend, config: Config) => (environment) => new GenericPool(environment, backend, config),
};
