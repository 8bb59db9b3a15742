// The parts of the platform make these requests of each other. None is in the public API.
import type { Signature } from '../resources/defaults.js';
import type { RuntimeName } from '../runtimes/index.js';
import type { Builder } from '../resources/environment.js';
import type { LogLine } from './observations.js';
import type { VersionRef } from './pool.js';

export const INTERNAL_PATH = {
  /** A GET at the controller gives the `{revision}` of the last change that made a watch event. */
  revision: '/internal/revision',
  /** A GET at the controller gives a list of `PendingVersion`s. */
  pending: '/internal/pending',
  /** The controller takes a POST of a `BuildResult`. It answers 204, also when the version is gone or past that step. */
  buildResult: '/internal/build-result',
  /** The controller takes a POST of a `Redemption`. It answers with a `CodeManifest` on one line, and then the code. */
  redeem: '/internal/redeem',
  /** A GET at the controller, with a manifest's `grant` as the bearer token, gives the code. */
  code: '/internal/code',
  /** With a grant, a GET gives the version's load pack, and a PUT with a `PackReport` as its query replaces it. */
  pack: '/internal/pack',
  /** The controller takes a PUT of a tar.gz, with an `upload` ticket as the bearer token. That ends the build. */
  buildOutput: '/internal/build-output',
  /** A GET with a `build` ticket gives the function's build cache, and a PUT with an `upload` ticket replaces it. */
  buildCache: '/internal/build-cache',
  /** The controller takes a POST of `{queries}`, and answers each `KeyQuery` with a `KeyAnswer`. */
  apiKeys: '/internal/api-keys',
  /** A router's admin port and the pool manager answer a POST of `{revision}` once that revision is in force there. */
  sync: '/internal/sync',
  /** A router's admin port calls the function at `/{idKey}[/path]` below this. Its errors carry their stack. */
  invoke: '/internal/invoke',
} as const;

export type CodeFormat = 'file' | 'zip' | 'tar.gz';

export interface UnpackLimits {
  maxBytes: number;
  maxEntries: number;
}

export interface Redemption {
  ticket: string;
  /** This is the sender's own id, which must be the ticket's. */
  instance: string;
  /** The controller may then send a `grant` in place of the code. */
  takesGrant?: boolean;
}

export interface Checksum {
  size: number;
  sha256: string;
}

export const MAX_PACK_BYTES = 64 * 1024 * 1024;

export interface StoredPack extends Checksum {
  /** A runtime can use the pack only if this is its own key. */
  key: string;
}

export interface PackReport {
  /** This is the `sha256` of the pack that the version has so far, if it has one. */
  replaces?: string | undefined;
  /** Without a key there is no body, and the version is left without a pack. */
  key?: string;
  /** This says what the pack holds, or why there is none. */
  note: string;
}

/** Describes the bytes that follow it. A `run` ticket gives what should be loaded, a `build` ticket the source. */
export interface CodeManifest extends VersionRef, Checksum {
  format: CodeFormat;
  /** If set, no bytes follow. It lets the fetcher get the code when it needs it, and get and replace the pack. */
  grant?: string;
  pack?: StoredPack | undefined;
  limits: UnpackLimits;
  filename?: string;
  entrypoint?: string;
  signature?: Signature;
  workspace?: string;
  command?: string[];
  ignoresStartScript?: boolean;
  /** This merges the function's secrets and `env` or, for a build, the builder's secrets and `parameters`. */
  env: Record<string, string>;
  requestsPerInstance: number;
  timeoutSeconds: number;
  /** This is the ticket's. */
  loadMs?: number | undefined;
}

/** A pending version waits for the pool manager. Each change to this list comes with a watch event of its function. */
export interface PendingVersion extends VersionRef {
  step: 'build' | 'verify';
  environment: string;
  runtime?: RuntimeName;
  /** `chosenBuilder` tells what this means. */
  builder?: Builder;
}

/** A build's output is uploaded with this type if it is a single file, and not the tar.gz of a folder. */
export const FILE_OUTPUT_TYPE = 'application/octet-stream';

export interface BuildResult extends VersionRef {
  step: 'build' | 'verify';
  /** Without it the step succeeded. A successful build has already uploaded its output; only its log is new. */
  error?: string;
  log?: LogLine[];
}
