import { integer, option } from '../option.js';

export const processOptions = {
  maxProcesses: option(integer(1), "most local instances at once (default: what suits the machine's memory)"),
};
