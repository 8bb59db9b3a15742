import { PlatformError } from '../../../../api/errors.js';
import { packageFile } from '../../../../api/package.js';
import { NODE_RUNTIME_FLAG } from '../../../../api/protocol/runtime.js';
import { type RuntimeName, stockRuntime } from '../../../../api/resources/defaults.js';
import type { View } from '../../../../api/resources/kinds.js';
import type { Exit, Program } from './supervisor/messages.js';

export type Command = Pick<Program, 'command' | 'args'>;

/** A file of the built program. Going by way of the package's root lets tests of the source start it too. */
export function builtFile(name: string): string {
  return packageFile(`dist/${name}`);
}

/** How to start the `main` of a folder below dist/runtime, for the given runtime. */
export function commandFor(folder: string, runtime: RuntimeName, python: string | undefined): Command {
  const flags = folder === 'node' ? [NODE_RUNTIME_FLAG] : [];
  if (runtime !== 'python')
    return { command: process.execPath, args: [...flags, builtFile(`runtime/${folder}/main.js`)] };
  const command = python ?? (process.platform === 'win32' ? 'python' : 'python3');
  return { command, args: [builtFile(`runtime/${folder}/main.py`)] };
}

export function runtimeOf({ metadata, runtime, runContainerImageUrl: image }: View<'environment'>): RuntimeName {
  const found = runtime ?? stockRuntime(image);
  if (found) return found;
  throw new PlatformError(
    'function_load_failed',
    `The environment "${metadata.name}" names only the image ${image ?? ''}, and this installation runs local ` +
      'processes, not containers. Give the environment a "runtime" (node, python or shell), or use Kubernetes.',
  );
}

/** Completes the sentence "The program ...". */
export function describeExit({ code, signal, failure, lost }: Exit): string {
  if (lost) return 'ended with the process that supervises it';
  if (failure) return `could not be started: ${failure.message}`;
  if (signal === 'SIGKILL') return 'was killed (SIGKILL), perhaps for lack of memory';
  return signal ? `was ended by ${signal}` : `exited with code ${String(code)}`;
}

/** What to do, if a Python program failed for lack of Python. The runtime itself names the packages that it lacks. */
export function missingPython({ command }: Command, { code, failure }: Exit): string | undefined {
  // 127 comes from a version manager's shim, and 9009 from the stand-in that Windows has for Python.
  if (failure?.code !== 'ENOENT' && code !== 127 && code !== 9009) return undefined;
  return `Python was not found as "${command}". Install Python 3, or name it with fission-bundle's --python flag.`;
}
