import { PlatformError } from '../../../../../api/errors.js';
import { NODE_RUNTIME_FLAG } from '../../../../../api/protocol/runtime.js';
import { type RuntimeName, stockRuntime } from '../../../../../api/resources/defaults.js';
import type { View } from '../../../../../api/resources/kinds.js';
import type { BuildOrder } from '../../backend.js';
import { DIST, type Installation } from './pod-template.js';

export interface Program {
  image: string;
  /** Missing for another party's image, which starts as its maker meant. */
  command?: string[];
}

const cannotRun = (detail: string): PlatformError => new PlatformError('function_load_failed', detail);

function command(folder: string, runtime: RuntimeName, flags: readonly string[] = []): string[] {
  const main = `${DIST}/${folder}/${runtime}/main`;
  return runtime === 'python' ? ['python3', `${main}.py`] : ['node', ...flags, `${main}.js`];
}

function pythonImage(installation: Installation): string {
  if (installation.pythonImage !== undefined) return installation.pythonImage;
  throw cannotRun(
    "This installation has no Python image. Build the Dockerfile's python-runtime target and name it in the chart's runtimeImages.python.",
  );
}

export function runtimeProgram(installation: Installation, environment: View<'environment'>): Program {
  const given = environment.runContainerImageUrl;
  const runtime = given === undefined ? environment.runtime : stockRuntime(given);
  if (runtime === undefined) {
    if (given === undefined) throw cannotRun('The environment names neither a runtime nor an image.');
    return { image: given };
  }
  const image =
    runtime === 'python' ? pythonImage(installation) : (installation[`${runtime}Image`] ?? installation.bundleImage);
  return { image, command: command('runtime', runtime, runtime === 'node' ? [NODE_RUNTIME_FLAG] : []) };
}

export function builderProgram(
  installation: Installation,
  { runtime, builder }: Pick<BuildOrder, 'runtime' | 'builder'>,
): Required<Program> {
  const image = builder?.image ?? (runtime === 'python' ? pythonImage(installation) : installation.bundleImage);
  if (builder?.command) return { image, command: builder.command };
  if (runtime === 'node' || runtime === 'python') return { image, command: command('runtime/builder', runtime) };
  throw cannotRun('Only node and python have a built-in builder. Give the environment a builder.command.');
}
