import { RUNTIME_ENV, type SpecializeRequest } from '../../api/protocol/runtime.js';
import { fs, path } from '../node/builtins.js';
import { enterFunctionFolder, type FunctionFolder, programFolders } from '../node/loading/function-folder.js';
import type { LoadedFunction } from '../node/server/language.js';
import { serveCommand } from './serve-command.js';

/** Puts the programs of the project's packages on PATH, as npm does, with the Node that they were built for. */
function addPackagePrograms(place: FunctionFolder): void {
  const own = programFolders(place).filter((folder) => fs.existsSync(folder));
  const node = path.dirname(process.execPath);
  const given = [process.env[RUNTIME_ENV.programs], process.env.PATH].filter(Boolean).join(path.delimiter);
  Reflect.deleteProperty(process.env, RUNTIME_ENV.programs);
  process.env.PATH = (own.length > 0 ? [...own, node, given] : [given, node]).join(path.delimiter);
}

/** Loads a function that has a `command`, in whichever runtime. */
export function loadCommand(command: string[], spec: SpecializeRequest): Promise<LoadedFunction> {
  const place = enterFunctionFolder(spec);
  const { folder, single } = place;
  if (single) fs.writeFileSync(path.join(folder, single.name ?? 'function'), single.bytes, { mode: 0o755 });
  addPackagePrograms(place);
  return serveCommand(command, spec);
}
