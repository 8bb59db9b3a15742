// A runtime in another language hands its socket to this program when it is given a function with a `command`.
import { FunctionFault } from '../node/logs/describe-error.js';
import { runRuntime } from '../node/server/run.js';

await runRuntime({
  load: () => Promise.reject(new FunctionFault('This runtime runs only a function that has a "command".')),
  samples: [],
});
