import type { V1Pod } from '@kubernetes/client-node';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Log } from '../../../../platform/logging/log.js';
import { explain, ignoreStatus, type KubeApi, MERGE_PATCH } from '../api/kube-api.js';
import { LABEL_PREFIX } from '../manifests/labels.js';
import { previousTokenSecret, roleOf, rolePods, ROLES, usesAdminToken } from './role-pods.js';

const POLL_MS = 2000;
const RETRY_MS = 30_000;

/** Tells whether no pod is left that may know only the previous token: each role's pods are of one, later, revision. */
export function isRolledOut(pods: V1Pod[]): boolean {
  const revisions = (role: string) =>
    new Set(pods.filter((pod) => roleOf(pod) === role).map((pod) => pod.metadata?.labels?.['pod-template-hash']));
  return !pods.some(usesAdminToken) && ROLES.every((role) => revisions(role).size <= 1);
}

/**
 * Ends a change of the roles' token, in which the pool managers are replaced last. It empties the Secret with the
 * previous token, and has the pods that were given it replaced. Each step can be repeated and the Secret is deleted
 * last, so every pool manager runs this as it starts, and finishes what another has begun.
 */
export async function retirePreviousToken(api: KubeApi, release: string, log: Log): Promise<void> {
  const secret = { namespace: api.namespace, name: previousTokenSecret(release) };
  for (let waitMs = 0; ;) {
    await sleep(waitMs, undefined, { ref: false });
    try {
      const found = await api.core.readNamespacedSecret(secret).catch(ignoreStatus(404));
      if (!found) return;
      if (isRolledOut(await rolePods(api, release))) {
        log.info("Replacing the roles' pods once more, so that they no longer take the previous role token");
        await api.core.patchNamespacedSecret({ ...secret, body: { data: null } }, MERGE_PATCH).catch(ignoreStatus(404));
        await restartRoles(api, release, found.metadata?.uid);
        await api.core.deleteNamespacedSecret(secret).catch(ignoreStatus(404));
        return;
      }
      waitMs = POLL_MS;
    } catch (error) {
      log.warn(`Could not retire the previous role token, and will try again: ${explain(error)}`);
      waitMs = RETRY_MS;
    }
  }
}

/** A repeat with the same Secret's uid replaces no pod again. */
async function restartRoles({ apps, namespace }: KubeApi, release: string, uid: string | undefined): Promise<void> {
  const body = { spec: { template: { metadata: { annotations: { [`${LABEL_PREFIX}retired-token`]: uid } } } } };
  for (const role of ROLES)
    await apps.patchNamespacedDeployment({ namespace, name: `${release}-${role}`, body }, MERGE_PATCH);
}
