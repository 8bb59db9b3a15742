import { bytes, option } from '../option.js';

export const controllerOptions = {
  maxJsonBytes: option(bytes, 'largest JSON request', '16MiB'),
};
