// A Go function is a program that its build has made. This runtime starts it, and forwards calls to it.
import type { SpecializeRequest } from '../../api/protocol/runtime.js';
import { GO_OUTPUT } from '../../api/runtimes/go.js';
import { fs, path } from '../node/builtins.js';
import { enterFunctionFolder } from '../node/loading/function-folder.js';
import { FunctionFault } from '../node/logs/describe-error.js';
import { runRuntime } from '../node/server/run.js';
import { rehearseServer } from '../server/rehearse.js';
import { serveCommand } from '../server/serve-command.js';

function findProgram(spec: SpecializeRequest): string {
  const { folder, single } = enterFunctionFolder(spec);
  const program = path.join(folder, GO_OUTPUT.folder, GO_OUTPUT.program + (process.platform === 'win32' ? '.exe' : ''));
  if (!single && fs.existsSync(program)) return program;
  throw new FunctionFault(
    'The code holds no program that a build has made. Deploy Go source without --no-build, in files whose names end ' +
      'in .go, or name a program of your own in the function\'s "command".',
  );
}

await runRuntime({
  load: async (spec) => serveCommand([findProgram(spec)], spec),
  samples: [''],
  loadSample: rehearseServer,
});
