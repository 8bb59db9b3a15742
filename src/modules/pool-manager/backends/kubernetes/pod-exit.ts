import type { V1Pod } from '@kubernetes/client-node';
import { STOP } from '../../../../api/protocol/runtime.js';
import { within } from '../../waiting.js';
import { InstanceProbe } from '../instance-probe.js';
import { labelledAssignment } from './assignment.js';
import { nameOf } from './manifests/labels.js';

/** A lost node never reports a pod's start or end, so a wait for either stops after this much extra time. */
export const LOST_POD_SECONDS = 10;

/** Whoever else deletes a pod, as a node drain does, may give it less time than its work would take. */
function wrapUpInTime(pod: V1Pod, url: string, graceSeconds: number): NodeJS.Timeout | undefined {
  const granted = pod.metadata?.deletionGracePeriodSeconds;
  if (granted === undefined) return undefined;
  const native = labelledAssignment(pod)?.native ?? false;
  const wrapUp = (): void => void new InstanceProbe().wrapUp({ id: nameOf(pod), url, native });
  return setTimeout(wrapUp, Math.max(Math.min(granted, graceSeconds) * 1000 - STOP.hookMs - STOP.minCallsMs, 1000));
}

/** Waits for the runtime at `url` to exit, once its pod has been deleted. */
export async function awaitExit(
  pod: V1Pod,
  url: string,
  graceSeconds: number,
  exited: Promise<unknown>,
): Promise<void> {
  const wrapUpTimer = wrapUpInTime(pod, url, graceSeconds);
  await within(exited, (graceSeconds + LOST_POD_SECONDS) * 1000);
  clearTimeout(wrapUpTimer);
}
