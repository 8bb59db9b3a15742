// Whatever can reach a function's files without Node's fs module waits for all of them.
import { childProcess, modules } from '../builtins.js';
import type { Internals } from './internals.js';
import { hooked } from './prepared-folder.js';
import { replace } from './replace.js';

/** These built-in modules open files themselves. */
const OPENS_FILES = new Set(['sqlite', 'wasi', 'test']);

function before(holder: object, names: string[], step: 'needFiles' | 'mayChange'): void {
  for (const name of names.filter((key) => key in holder)) {
    replace(
      holder,
      name,
      (original) =>
        function (this: unknown, ...args) {
          hooked.folder?.[step]();
          return original.apply(this, args);
        },
    );
  }
}

export function hookProcesses({ builtinModule }: Internals): void {
  before(process, ['dlopen', 'chdir', 'loadEnvFile', 'binding', 'execve'], 'needFiles');
  before(modules, ['findPackageJSON'], 'needFiles');
  // A loader hook may resolve and load as it likes, and another process or thread may write any file.
  before(modules, ['register', 'registerHooks'], 'mayChange');
  before(childProcess, ['spawnSync', 'execSync', 'execFileSync'], 'mayChange');
  before(childProcess.ChildProcess.prototype, ['spawn'], 'mayChange');

  const threads = process.getBuiltinModule('node:worker_threads');
  threads.Worker = new Proxy(threads.Worker, {
    construct(...args) {
      hooked.folder?.mayChange();
      return Reflect.construct(...args) as object;
    },
  });

  const { compileForPublicLoader } = builtinModule;
  builtinModule.compileForPublicLoader = function () {
    if (OPENS_FILES.has(this.id)) hooked.folder?.needFiles();
    return compileForPublicLoader.call(this);
  };
}
