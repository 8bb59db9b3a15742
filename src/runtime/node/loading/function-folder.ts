import type { SpecializeRequest } from '../../../api/protocol/runtime.js';
import { fs, os, path } from '../builtins.js';
import { FunctionFault, reportPathsFrom } from '../logs/describe-error.js';

export interface FunctionFolder {
  /** This holds all of the uploaded code. */
  root: string;
  /** This is the root, or the function's workspace below it. */
  folder: string;
  /** A single file comes with the name that it was uploaded under. The folder is then new and empty. */
  single?: { name: string | undefined; bytes: Buffer };
}

function makeFolderBeside(file: string): string {
  try {
    return fs.mkdtempSync(`${file}-`);
  } catch {
    return fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), 'fission-function-')));
  }
}

function findWorkspace(root: string, { fission }: SpecializeRequest): string {
  if (!fission?.workspace) return root;
  const folder = path.join(root, fission.workspace);
  // The files are still on their way, and will take this folder's place.
  if (fission.pack?.tree !== undefined) fs.mkdirSync(folder, { recursive: true });
  const real = fs.statSync(folder, { throwIfNoEntry: false })?.isDirectory() ? fs.realpathSync.native(folder) : '';
  if ((real + path.sep).startsWith(root + path.sep)) return real;
  throw new FunctionFault(`The workspace "${fission.workspace}" is not a folder of the uploaded code.`);
}

/** Finds or makes the folder that a function runs in, and makes it the working directory. */
export function enterFunctionFolder(spec: SpecializeRequest): FunctionFolder {
  const { filepath, fission } = spec;
  const stats = fs.statSync(filepath, { throwIfNoEntry: false });
  if (!stats) throw new FunctionFault(`There is no code at ${filepath}.`);
  const real = fs.realpathSync.native(filepath);
  const root = stats.isDirectory() ? real : makeFolderBeside(real);
  const place: FunctionFolder = { root, folder: findWorkspace(root, spec) };
  if (root !== real) {
    const name = path.win32.basename(fission?.filename ?? '').replace(/^\.*$/, '') || undefined;
    place.single = { name, bytes: fs.readFileSync(real) };
  }
  reportPathsFrom(root);
  process.chdir(place.folder);
  return place;
}

/** Returns where packages put their programs, from the function's own folder up to the root. */
export function programFolders({ root, folder }: FunctionFolder): string[] {
  const own = path.join(folder, 'node_modules', '.bin');
  return folder === root ? [own] : [own, ...programFolders({ root, folder: path.dirname(folder) })];
}

/** Returns the path of the first of these names that is a file inside the folder. */
export function firstFileIn(folder: string, names: string[]): string | undefined {
  const isFile = (file: string): boolean => {
    try {
      return file.startsWith(folder + path.sep) && fs.statSync(file, { throwIfNoEntry: false })?.isFile() === true;
    } catch {
      return false;
    }
  };
  return names.map((name) => path.join(folder, name)).find(isFile);
}
