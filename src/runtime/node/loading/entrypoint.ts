import { messageOf } from '../../../api/errors.js';
import type { Signature } from '../../../api/resources/defaults.js';
import {
  describeNoEntry,
  findMainFile,
  findNodeEntry,
  findScript,
  type Launch,
  type NodeProject,
  SCRIPT,
} from '../../../api/runtimes/node-entry.js';
import { compiledName, type PackageManifest, parseManifest } from '../../../api/runtimes/node-project.js';
import { exportsListener } from '../../../api/runtimes/node-source.js';
import { fs, path } from '../builtins.js';
import { FunctionFault } from '../logs/describe-error.js';
import { log } from '../logs/frames.js';
import { writeUntracked } from '../pack/packs.js';
import { firstFileIn, type FunctionFolder, programFolders } from './function-folder.js';
import { isEsModule } from './import-file.js';

export interface Entrypoint {
  file: string;
  /** This is undefined for the default export. */
  exportName?: string | undefined;
  /** This is undefined until the file has been looked at. */
  isModule?: boolean | undefined;
  /** This is set if the project's start script runs the file. */
  start?: { launch: Launch; project: NodeProject } | undefined;
}

export interface Wanted {
  entrypoint: string;
  signature: Signature | undefined;
  ignoresStartScript: boolean | undefined;
  /** An earlier load has found this out, which takes a parse of the whole file. */
  isModule: boolean | undefined;
}

function readManifest({ root, folder }: FunctionFolder): PackageManifest {
  const own = path.join(folder, 'package.json');
  if (!fs.existsSync(own)) {
    const top = path.join(root, 'package.json');
    if (own !== top && fs.existsSync(top)) return {};
    // Otherwise the `type` of whatever project holds the data folder would apply.
    writeUntracked(() => {
      try {
        fs.writeFileSync(top, '{}');
      } catch {
        // A read-only folder is not in a data folder.
      }
    });
    return {};
  }
  try {
    const text = new TextDecoder().decode(fs.readFileSync(own));
    if (text.includes('\0')) throw new Error('it is saved as UTF-16, which Node cannot read; save it as UTF-8');
    return parseManifest(text);
  } catch (error) {
    throw new FunctionFault(`package.json is not valid: ${messageOf(error)}`);
  }
}

function projectIn(place: FunctionFolder): NodeProject {
  const { root, folder } = place;
  const fromRoot = folder.slice(root.length + 1);
  return {
    manifest: readManifest(place),
    isFile: (name) => firstFileIn(root, [path.join(fromRoot, name)]) !== undefined,
    read: (name) => fs.readFileSync(path.join(folder, name), 'utf8'),
    list: () => fs.readdirSync(folder),
    hasProgram: (name) => programFolders(place).some((programs) => fs.existsSync(path.join(programs, name))),
  };
}

function findNamed(project: NodeProject, entrypoint: string): Entrypoint {
  const whole = findScript(project, entrypoint);
  if (whole) return { file: whole };
  const dot = entrypoint.lastIndexOf('.');
  const file = dot < 0 ? findMainFile(project) : findScript(project, entrypoint.slice(0, dot));
  if (file && !SCRIPT.test(compiledName(entrypoint))) return { file, exportName: entrypoint.slice(dot + 1) };
  throw new FunctionFault(describeNoEntry(project, entrypoint));
}

function findUnnamed(
  project: NodeProject,
  { signature, ignoresStartScript }: Wanted,
): Entrypoint | { command: string } {
  // The signature says that the code is a function, so no start script is for it.
  const main = (signature ?? ignoresStartScript) ? findMainFile(project) : undefined;
  if (main && (ignoresStartScript || signature !== 'http' || exportsListener(project.read(main))))
    return { file: main };
  const entry = findNodeEntry(project);
  if (!entry) throw new FunctionFault(describeNoEntry(project));
  if ('command' in entry) return entry;
  const { file, launch, unused } = entry;
  if (unused) log('platform', `${unused} ${file} is loaded instead.`);
  return { file, start: launch && { launch, project } };
}

/** Saves a single file under its own name, in such a way that Node reads it as the kind of module that it is. */
function placeFile(folder: string, name: string, bytes: Buffer, isModule: boolean): string {
  const [type, ending] = isModule ? ['module', '.mjs'] : ['commonjs', '.cjs'];
  const file = path.join(folder, name.endsWith('.js') || name.endsWith(ending) ? name : name + ending);
  writeUntracked(() => {
    fs.writeFileSync(path.join(folder, 'package.json'), `{"type":"${type}"}`);
    fs.writeFileSync(file, bytes);
  });
  return file;
}

/** Returns the file to load, or the line for the shell that alone can start the project. */
export function findEntrypoint(place: FunctionFolder, wanted: Wanted): Entrypoint | { command: string } {
  const { folder, single } = place;
  const { entrypoint } = wanted;
  if (!single) {
    const project = projectIn(place);
    const found = entrypoint ? findNamed(project, entrypoint) : findUnnamed(project, wanted);
    return 'command' in found ? found : { ...found, file: path.join(folder, found.file), isModule: wanted.isModule };
  }
  const isModule = wanted.isModule ?? isEsModule(new TextDecoder().decode(single.bytes));
  const name = single.name ?? 'function.js';
  const namesFile = ['', name, path.parse(name).name].includes(entrypoint) || SCRIPT.test(entrypoint);
  return {
    file: placeFile(folder, name, single.bytes, isModule),
    isModule,
    exportName: namesFile ? undefined : entrypoint.slice(entrypoint.lastIndexOf('.') + 1),
  };
}
