import { createHash } from 'node:crypto';
import { BUILD_ENV } from '../../../api/protocol/build.js';
import type { Checksum, CodeFormat, PendingVersion, StoredPack } from '../../../api/protocol/internal.js';
import { chosenBuilder } from '../../../api/runtimes/builder-choice.js';
import type { RuntimeName } from '../../../api/runtimes/index.js';
import { stockRuntime } from '../../../api/runtimes/index.js';
import type { View } from '../../../api/resources/kinds.js';
import { packageVersion } from '../../../api/package.js';
import { KEY, type Version } from '../../storage/layout.js';
import type { ResourceChange } from '../../storage/resources/resource-change.js';

/** Records what came of the last attempt to make a version's load pack. */
export interface PackState {
  /** It is undefined while the version has no `pack` file. */
  stored: StoredPack | undefined;
  note: string;
  time: string;
}

export interface FunctionData {
  format: CodeFormat;
  /** The built-in builders of these runtimes have work to do on this code. */
  buildsFor: RuntimeName[];
  /** Every upload sets this. Code from format 1 lacks it, and never ran a `start` script, which may do anything. */
  followsStartScript?: true | undefined;
  verify: boolean;
  promote: boolean;
  /** A version that is built keeps its environment's settings from the time of the write. */
  builtWith?: Pick<PendingVersion, 'runtime' | 'builder'>;
  /** This describes the `output` file, which is a tar.gz unless it says otherwise. */
  output?: Checksum & { format?: 'file' };
  pack?: PackState | undefined;
  /** A pending version waits for this. */
  step?: PendingVersion['step'] | undefined;
}

/** A version's files are `source`, and after a build, `output` and `log`. It may have a `pack` and a `cache`. */
export type FunctionVersion = Version<'function', FunctionData>;
export type FunctionChange = ResourceChange<'function', FunctionData>;

const PLATFORM_VERSION = packageVersion();

/** Returns the variables that tell a builder of the function's own settings. */
export function buildVariables({
  workspace,
  buildCommand,
  entrypoint,
  command,
}: View<'function'>): Record<string, string> {
  return {
    ...(workspace && { [BUILD_ENV.workspace]: workspace }),
    ...(buildCommand && { [BUILD_ENV.command]: buildCommand }),
    ...(entrypoint && { [BUILD_ENV.entrypoint]: entrypoint }),
    ...(command && { [BUILD_ENV.hasCommand]: '1' }),
  };
}

/** Adds how a version is built, if it has to be. Versions with the same fingerprint can share one build. */
export function withBuildPlan(
  version: FunctionVersion,
  environment: View<'environment'>,
  runsImages: boolean,
): FunctionVersion {
  const { resource, data } = version;
  const { runContainerImageUrl: image, builder } = environment;
  const runtime = environment.runtime ?? stockRuntime(image);
  const chosen = chosenBuilder(runtime, builder);
  const isCustom = chosen.command !== undefined || (runsImages && chosen.image !== undefined);
  // An upload's check reads only the manifests at its top, and a workspace may have its own.
  const isAsked = isCustom || (resource.buildCommand ?? resource.workspace) !== undefined;
  const hasWork = isAsked || (runtime !== undefined && data.buildsFor.includes(runtime));
  if (resource.skipBuild || !hasWork) return version;
  const name = data.format === 'file' ? resource.filename : undefined;
  // The built-in builders and their images come with the platform, so an upgrade changes them.
  const inputs = [resource.sha256, name, buildVariables(resource), runtime, image, builder, PLATFORM_VERSION];
  const fingerprint = createHash('sha256').update(JSON.stringify(inputs)).digest('base64url');
  return { ...version, fingerprint, data: { ...data, builtWith: { runtime, builder } } };
}

/** Gives a version the result of another one's build. */
export function withBuildOf(version: FunctionVersion, { files, fingerprint, data }: FunctionVersion): FunctionVersion {
  return {
    ...version,
    fingerprint,
    files: { ...files, source: version.files['source'], cache: undefined },
    data: { ...version.data, builtWith: data.builtWith, output: data.output },
  };
}

/** Moves a version to its next step, or ends its wait, and keeps the pool manager's list of work in line. */
export function advance(change: FunctionChange, version: FunctionVersion, error?: string): FunctionVersion {
  const { resource, data } = version;
  const { uid } = resource.metadata;
  const step = error === undefined ? nextStep(data) : undefined;
  if (step) {
    const work: PendingVersion = { ...change.id, uid, step, environment: resource.environment.name, ...data.builtWith };
    change.transaction.put(KEY.pending(change.id, uid), work);
  } else if (data.step) {
    change.transaction.delete(KEY.pending(change.id, uid));
  }
  const status = step ? 'pending' : error === undefined ? 'ready' : 'failed';
  return { ...version, pending: step && true, resource: { ...resource, status, error }, data: { ...data, step } };
}

function nextStep({ builtWith, output, verify, step }: FunctionData): FunctionData['step'] {
  if (builtWith && !output) return 'build';
  return verify && step !== 'verify' ? 'verify' : undefined;
}
