import { option, seconds } from '../option.js';

export const routerOptions = {
  instanceWait: option(seconds(0.1), 'the longest that a call waits for an instance', 60),
};
