import { PlatformError } from '../../../../../api/errors.js';
import type { View } from '../../../../../api/resources/kinds.js';
import { chosenBuilder, IMAGE_BUILD_COMMAND, isImageBuild } from '../../../../../api/runtimes/builder-choice.js';
import {
  BUILDERS,
  type RuntimeName,
  RUNTIMES,
  startArguments,
  stockRuntime,
} from '../../../../../api/runtimes/index.js';
import type { BuildOrder } from '../../backend.js';
import { DIST, type Installation } from './pod-template.js';

export interface Program {
  image: string;
  /** Another party's image has no command here, and starts as its maker meant. */
  command?: string[];
}

const cannotRun = (detail: string): PlatformError => new PlatformError('function_load_failed', detail);

function command(runtime: RuntimeName, part: 'runtime' | 'builder'): string[] {
  return [RUNTIMES[runtime].interpreter?.command ?? 'node', ...startArguments(runtime, part, DIST)];
}

function runtimeImage(installation: Installation, runtime: RuntimeName): string {
  const { title, needsOwnImage } = RUNTIMES[runtime];
  const image = installation[`${runtime}Image`] ?? (needsOwnImage ? undefined : installation.bundleImage);
  if (image !== undefined) return image;
  throw cannotRun(
    `This installation has no ${title} image. Build the Dockerfile's ${runtime}-runtime target and name it in the chart's runtimeImages.${runtime}.`,
  );
}

function builderImage(installation: Installation, runtime: RuntimeName): string {
  const { title, needsOwnImage, builder } = RUNTIMES[runtime];
  if (!builder?.needsOwnImage) return needsOwnImage ? runtimeImage(installation, runtime) : installation.bundleImage;
  const image = installation[`${runtime}BuilderImage`];
  if (image !== undefined) return image;
  throw cannotRun(
    `This installation has no ${title} builder. Build the Dockerfile's ${runtime}-builder target and name it in the chart's builderImages.${runtime}.`,
  );
}

export function runtimeProgram(installation: Installation, environment: View<'environment'>): Program {
  const given = environment.runContainerImageUrl;
  const runtime = given === undefined ? environment.runtime : stockRuntime(given);
  if (runtime === undefined) {
    if (given === undefined) throw cannotRun('The environment names neither a runtime nor an image.');
    return { image: given };
  }
  return { image: runtimeImage(installation, runtime), command: command(runtime, 'runtime') };
}

/**
 * This script runs an image's `build` as Fission does: DEPLOY_PKG does not exist yet, and SRC_PKG may be a single file.
 * An image that extends ours, say with a compiler, has no `build` but the built-in builder, which the arguments name.
 */
const RUN_IMAGE_BUILD = `
if command -v ${IMAGE_BUILD_COMMAND} >/dev/null; then
  rm -rf "$DEPLOY_PKG" && export SRC_PKG="\${SRC_FILE:-$SRC_PKG}" && exec ${IMAGE_BUILD_COMMAND}
elif [ -f "$2" ]; then
  exec "$@"
else
  echo 'The builder image has no "${IMAGE_BUILD_COMMAND}" on its PATH. Add one, or give the environment a builder.command.' >&2
  exit 127
fi`;

export function builderProgram(
  installation: Installation,
  { runtime, builder }: Pick<BuildOrder, 'runtime' | 'builder'>,
): Required<Program> {
  const chosen = chosenBuilder(runtime, builder);
  const image = chosen.image ?? (runtime ? builderImage(installation, runtime) : installation.bundleImage);
  const builtIn = runtime && RUNTIMES[runtime].builder && command(runtime, 'builder');
  if (chosen.image && isImageBuild(chosen.command)) {
    return { image, command: ['sh', '-c', RUN_IMAGE_BUILD, 'sh', ...(builtIn ?? [])] };
  }
  if (chosen.command) return { image, command: chosen.command };
  if (builtIn) return { image, command: builtIn };
  const others = new Intl.ListFormat('en-GB').format(BUILDERS.map((each) => each.runtime));
  throw cannotRun(`Only ${others} have a built-in builder. Give the environment a builder.command.`);
}
