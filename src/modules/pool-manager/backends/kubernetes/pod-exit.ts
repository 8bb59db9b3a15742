import type { V1Pod } from '@kubernetes/client-node';
import type { Endpoint } from '../../../../api/protocol/pool.js';
import { STOP } from '../../../../api/protocol/runtime.js';
import { within } from '../../waiting.js';
import { InstanceProbe } from '../instance-probe.js';
import { labelledAssignment } from './assignment.js';
import { nameOf } from './manifests/labels.js';

/** A lost node never reports a pod's start or end, so a wait for either stops after this much extra time. */
export const LOST_POD_SECONDS = 10;

type Runtime = Pick<Endpoint, 'url' | 'credential'>;

/** Whoever else deletes a pod, as a node drain does, may give it less time than its work would take. */
function wrapUpInTime(pod: V1Pod, { url, credential }: Runtime, graceSeconds: number): NodeJS.Timeout | undefined {
  const granted = pod.metadata?.deletionGracePeriodSeconds;
  if (granted === undefined) return undefined;
  const { native = false, takesCredential } = labelledAssignment(pod) ?? {};
  const endpoint = { id: nameOf(pod), url, native, credential: takesCredential ? credential : undefined };
  const wrapUp = (): void => void new InstanceProbe().wrapUp(endpoint);
  return setTimeout(wrapUp, Math.max(Math.min(granted, graceSeconds) * 1000 - STOP.hookMs - STOP.minCallsMs, 1000));
}

/** Waits for the runtime to exit, once its pod has been deleted. */
export async function awaitExit(
  pod: V1Pod,
  runtime: Runtime,
  graceSeconds: number,
  exited: Promise<unknown>,
): Promise<void> {
  const wrapUpTimer = wrapUpInTime(pod, runtime, graceSeconds);
  await within(exited, (graceSeconds + LOST_POD_SECONDS) * 1000);
  clearTimeout(wrapUpTimer);
}
