// What a pod holds is written on it as labels. Until that is done, only its fetcher knows.
import type { V1Pod } from '@kubernetes/client-node';
import type { HttpClient } from '../../../../api/clients/http-client.js';
import { FETCHER_PATH, type FetcherState } from '../../../../api/protocol/fetcher.js';
import { DEFAULT_NAMESPACE, idOf } from '../../../../api/resources/identity.js';
import type { Assignment } from '../backend.js';
import { LABEL, labelOf } from './manifests/labels.js';

const ASK_TIMEOUT_MS = 3000;

/** `native` is unknown while the function loads. */
export type Claim = Omit<Assignment, 'native'> & { native?: boolean };

export function claimLabels({ namespace, name, uid, secretsHash, native }: Claim): Record<string, string | undefined> {
  return {
    [LABEL.namespace]: namespace,
    [LABEL.function]: name,
    [LABEL.uid]: uid,
    [LABEL.secretsHash]: secretsHash,
    [LABEL.native]: native?.toString(),
  };
}

export function labelledAssignment(pod: V1Pod): Assignment | undefined {
  const [name, uid, native] = [labelOf(pod, 'function'), labelOf(pod, 'uid'), labelOf(pod, 'native')];
  if (name === undefined || uid === undefined || native === undefined) return undefined;
  const namespace = labelOf(pod, 'namespace') ?? DEFAULT_NAMESPACE;
  return { namespace, name, uid, secretsHash: labelOf(pod, 'secretsHash'), native: native === 'true' };
}

/** A pod is `unusable` if its claim failed or lost its caller. */
export type Holding = Assignment | 'generic' | 'unusable';

/** Asking opens the connection that the claim will use. */
export async function askFetcher(pod: V1Pod, fetcher: HttpClient): Promise<Holding | 'starting'> {
  const state = await fetcher.json<FetcherState>(FETCHER_PATH.state, { timeoutMs: ASK_TIMEOUT_MS });
  if ((state.phase === 'starting' || state.phase === 'generic') && labelOf(pod, 'pool')) return state.phase;
  if (state.phase !== 'specialized') return 'unusable';
  return { ...idOf(state), uid: state.uid, native: state.native, secretsHash: labelOf(pod, 'secretsHash') };
}
