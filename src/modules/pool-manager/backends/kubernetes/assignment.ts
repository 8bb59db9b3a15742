// What a pod holds is written on it as labels. Until that is done, only its fetcher knows.
import type { V1Pod } from '@kubernetes/client-node';
import type { HttpClient } from '../../../../api/clients/http-client.js';
import { FETCHER_PATH, type FetcherState } from '../../../../api/protocol/fetcher.js';
import { DEFAULT_NAMESPACE, idOf } from '../../../../api/resources/identity.js';
import type { Assignment } from '../backend.js';
import { showing } from '../instance-probe.js';
import { LABEL, labelOf } from './manifests/labels.js';

const ASK_TIMEOUT_MS = 3000;

/** A pod tells only whether it has a credential, since many can read its labels. */
type Held = Omit<Assignment, 'credential'> & { takesCredential?: boolean | undefined };

/** `native` is unknown while the function loads. */
export type Claim = Omit<Held, 'native'> & { native?: boolean };

export function claimLabels(claim: Claim): Record<string, string | undefined> {
  const { namespace, name, uid, secretsHash, native, takesCredential } = claim;
  return {
    [LABEL.namespace]: namespace,
    [LABEL.function]: name,
    [LABEL.uid]: uid,
    [LABEL.secretsHash]: secretsHash,
    [LABEL.native]: native?.toString(),
    [LABEL.takesCredential]: takesCredential?.toString(),
  };
}

export function labelledAssignment(pod: V1Pod): Held | undefined {
  const [name, uid, native] = [labelOf(pod, 'function'), labelOf(pod, 'uid'), labelOf(pod, 'native')];
  if (name === undefined || uid === undefined || native === undefined) return undefined;
  const namespace = labelOf(pod, 'namespace') ?? DEFAULT_NAMESPACE;
  const takesCredential = labelOf(pod, 'takesCredential') === 'true';
  return { namespace, name, uid, secretsHash: labelOf(pod, 'secretsHash'), native: native === 'true', takesCredential };
}

/** A pod is `unusable` if its claim failed or lost its caller. */
export type Holding = Held | 'generic' | 'unusable';

/** Asking opens the connection that the claim will use. */
export async function askFetcher(pod: V1Pod, fetcher: HttpClient, credential: string): Promise<Holding | 'starting'> {
  const state = await fetcher.json<FetcherState>(FETCHER_PATH.state, {
    headers: showing(credential),
    timeoutMs: ASK_TIMEOUT_MS,
  });
  if ((state.phase === 'starting' || state.phase === 'generic') && labelOf(pod, 'pool')) return state.phase;
  if (state.phase !== 'specialized') return 'unusable';
  const { uid, native, takesCredential } = state;
  return { ...idOf(state), uid, native, takesCredential, secretsHash: labelOf(pod, 'secretsHash') };
}
