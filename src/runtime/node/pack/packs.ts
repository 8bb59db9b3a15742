import { messageOf } from '../../../api/errors.js';
import { type PackOptions, type PackSupport, PREPARING_MS, TREE_WAIT_MS } from '../../../api/protocol/runtime.js';
import { decodePack, encodeRecording } from '../../pack/codec.js';
import { type Pack, PACK_FORMAT } from '../../pack/format.js';
import { fs, url } from '../builtins.js';
import { log } from '../logs/frames.js';
import { nameShape } from './code-cache.js';
import { hookCommonJs } from './commonjs-hooks.js';
import { hookEsModules } from './esm-hooks.js';
import { hookFiles } from './file-hooks.js';
import { type Internals, withInternals } from './internals.js';
import { PendingTree } from './pending-tree.js';
import { hooked, PreparedFolder } from './prepared-folder.js';
import { hookProcesses } from './process-hooks.js';
import type { Recorder } from './recorder.js';
import { selfTestPacks } from './self-test.js';

// These are taken before a function can replace them, as a fake clock does.
const { setTimeout } = globalThis;
const { NODE_OPTIONS = '', NODE_PATH = '' } = process.env;
/** Code that ran ahead of the hooks may have kept the functions that they replace, or hooked the loaders itself. */
const PRELOADS = /(^|\s)"?(-r|--require|--import|--(experimental-)?loader|--(experimental-)?permission)\b/;
/** With this, Node refuses some modules that the pack would hand to it. */
const REFUSES_MODULES = /--no-(experimental-)?require-module\b/;

const PAUSE_MS = { first: 100, later: 400 };

function keyOfThisNode(): string {
  const home = process.cwd();
  // It changes with V8's flags, such as a memory limit's.
  const v8Tag = process.getBuiltinModule('node:v8').cachedDataVersionTag();
  const settings = [v8Tag, NODE_OPTIONS, NODE_PATH, nameShape(home), nameShape(url.pathToFileURL(home).href)];
  const checksum = process.getBuiltinModule('node:zlib').crc32(JSON.stringify(settings)).toString(16);
  return `${PACK_FORMAT}/node-${process.versions.node}-${process.arch}/${checksum}`;
}

/** A pack that is of no use costs only time. */
function readPack(file: string, key: string): Pack | undefined {
  try {
    const pack = decodePack(fs.readFileSync(file));
    return pack.key === key ? pack : undefined;
  } catch (error) {
    log('platform', `The load pack cannot be read, and will be made again: ${messageOf(error)}`);
    return undefined;
  }
}

function loseFiles(reason: string): never {
  log('platform', `The instance ends, as the function's files did not arrive: ${reason}`);
  process.exit(1);
}

/** Lets the Node runtime use load packs. There is one for the process, made before anything is imported. */
export class Packs {
  support: PackSupport;
  private folder: PreparedFolder | undefined;
  private internals: Internals | undefined;

  constructor() {
    try {
      withInternals((internals) => {
        this.internals = internals;
        for (const install of [hookFiles, hookProcesses, hookCommonJs, hookEsModules]) install(internals);
      });
      this.support = { key: keyOfThisNode() };
    } catch (error) {
      this.support = this.unsupported(error);
    }
  }

  /** Tries the mechanism in a scratch folder, and gives up `support` if that fails. */
  async selfTest(scratch: string): Promise<void> {
    if (!('key' in this.support)) return;
    await selfTestPacks(scratch).catch((error: unknown) => (this.support = this.unsupported(error)));
  }

  /** From here on, the pack answers for the function's folder, and what it lacks is recorded. */
  attach(root: string, options: PackOptions | undefined): Recorder | undefined {
    if (!options || !('key' in this.support)) return undefined;
    const pack = options.file === undefined ? undefined : readPack(options.file, this.support.key);
    const { tree: staged } = options;
    const tree =
      staged === undefined ? undefined : new PendingTree({ root, staged, timeoutMs: TREE_WAIT_MS, onLost: loseFiles });
    const folder = new PreparedFolder(this.support.key, root, pack, tree);
    if (PRELOADS.test(NODE_OPTIONS) || REFUSES_MODULES.test(NODE_OPTIONS)) folder.mayChange();
    else if (!pack) folder.needFiles();
    hooked.folder = this.folder = folder;
    setTimeout(() => (hooked.folder = this.folder = undefined), PREPARING_MS).unref();
    return folder.recorder;
  }

  /** Waits until the function has used something that would improve its pack. Gives nothing once it is too late. */
  async record(hasAnswered: () => boolean): Promise<Buffer | undefined> {
    // The first wait keeps this work out of the way of the cold call.
    for (let pause = this.folder?.pack ? PAUSE_MS.later : PAUSE_MS.first; this.folder; pause = PAUSE_MS.later) {
      const { pending, recorder } = this.folder;
      await new Promise((resolve) => setTimeout(resolve, pause).unref());
      const recording = pending?.poll() === false ? undefined : await recorder.report(hasAnswered());
      if (recording) return encodeRecording(recording);
    }
    return undefined;
  }

  /** Makes `import.meta.main` true in an ES module that is still to be loaded. Node has no public way to do that. */
  markMain(file: string): void {
    const loader = this.internals?.esmLoader.getOrInitializeCascadedLoader();
    if (!loader) return;
    const { href } = url.pathToFileURL(file);
    const initialize = loader.importMetaInitialize.bind(loader);
    loader.importMetaInitialize = (meta, context) => {
      const result = initialize(meta, context);
      if (context.url === href) Object.assign(meta, { main: true });
      return result;
    };
  }

  private unsupported(error: unknown): PackSupport {
    return { reason: `Node ${process.versions.node} cannot use a load pack: ${messageOf(error)}` };
  }
}

/** Runs a write of the runtime's own in the top folder, without its counting as the function's, or waiting. */
export function writeUntracked(write: () => void): void {
  const { folder } = hooked;
  hooked.folder = undefined;
  try {
    write();
  } finally {
    hooked.folder = folder;
  }
}
