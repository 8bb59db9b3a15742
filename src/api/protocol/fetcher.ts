// The pool manager and the fetcher sidecar speak this protocol.
import type { VersionRef } from './pool.js';

export const FETCHER_PATH = {
  /**
   * A POST of a `FetcherOrder` gives a `Specialization` or a problem. `function_load_failed` blames the code, and `in_use`
   * means that an earlier ticket was taken. A ticket that the controller does not redeem leaves the fetcher unused.
   */
  specialize: '/v1/specialize',
  /** A GET gives 200 once the loaded version has a load pack, or has failed to get one. It needs the credential. */
  prepared: '/v1/prepared',
  /** A GET gives a `FetcherState`. */
  state: '/v1/state',
} as const;

/** `fission-bundle fetcher` and `fission-bundle builder` read these variables. */
export const FETCHER_ENV = {
  controllerUrl: 'FISSION_CONTROLLER_URL',
  /** This holds the pod's name, or the build's id. */
  instance: 'FISSION_INSTANCE',
  /** With these three, the sidecar sends an `Announcement` as soon as the runtime listens. */
  poolManagerUrl: 'FISSION_POOLMGR_URL',
  tokenFile: 'FISSION_IDENTITY_FILE',
  address: 'FISSION_POD_IP',
  /** This names the shared volume, which is /userfunc by default. */
  folder: 'FISSION_SHARED_DIR',
  /** `1` says that the runtime is ours. Any other is checked by TCP alone until it has been specialized. */
  native: 'FISSION_NATIVE_RUNTIME',
  /** The sidecar listens on every address and `FETCHER_PORT` by default. It finds the runtime at `RUNTIME_ENV.port`. */
  host: 'FISSION_FETCHER_HOST',
  port: 'FISSION_FETCHER_PORT',
  /** Only `builder fetch` and `builder upload` take their ticket from a variable. */
  ticket: 'FISSION_TICKET',
} as const;

/** `builder fetch` and `builder upload` exit with this when the code is to blame, and with 1 on any other failure. */
export const BUILD_FAILED_EXIT_CODE = 2;

/** A fetcher posts an `Announcement` to this path of the pool manager. */
export const ANNOUNCE_PATH = '/internal/announce';

export interface Announcement {
  instance: string;
  /** Kubernetes has issued this token to the pod. It is of no use once the pod's address is known. */
  token: string;
  address: string;
}

export interface FetcherOrder {
  ticket: string;
  /** This is the instance's own. Once it is claimed, its runtime and its fetcher tell nothing to those who lack it. */
  credential?: string | undefined;
  /** These let a function with `calls` make them, and win over its own variables. */
  callVariables?: Record<string, string> | undefined;
}

export interface Specialization {
  native: boolean;
  /** The runtime has taken the credential, and demands it. */
  takesCredential?: boolean | undefined;
  fetchMs: number;
  loadMs: number;
}

/**
 * A pod is `starting` while its runtime does not listen. `failed` also means that the runtime has lost its function, or
 * that the fetcher was restarted in a used pod. It then cannot know the version, and `name` and `uid` are empty. Whoever
 * lacks the credential of a pod that has one learns only that it is `claimed`.
 */
export type FetcherState =
  | { phase: 'starting' | 'generic' | 'claimed' }
  | (VersionRef & { phase: 'loading' | 'failed' })
  | (VersionRef & Pick<Specialization, 'native' | 'takesCredential'> & { phase: 'specialized' });
