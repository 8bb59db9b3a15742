import { choice, option } from '../option.js';

export const poolManagerOptions = {
  backend: option(choice('process', 'kubernetes'), 'what an instance is: a local process or a pod', 'process'),
};
