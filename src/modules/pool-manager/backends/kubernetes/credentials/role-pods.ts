import type { V1Pod } from '@kubernetes/client-node';
import type { KubeApi } from '../api/kube-api.js';
import { LABEL_PREFIX } from '../manifests/labels.js';

/** The pool manager is last, since it restarts the roles in this order. */
export const ROLES = ['controller', 'router', 'poolmgr'] as const;

/** This Secret holds `--previous-role-token` under `token`. It exists only while the roles change their token. */
export const previousTokenSecret = (release: string): string => `${release}-previous-role-token`;

export const roleOf = (pod: V1Pod): string | undefined => pod.metadata?.labels?.[`${LABEL_PREFIX}role`];

/** The roles of the previous release show each other the admin's token. The chart gives later pods this label. */
export const usesAdminToken = (pod: V1Pod): boolean => !pod.metadata?.labels?.[`${LABEL_PREFIX}credential`];

/** An evicted pod stays listed, and so does a deleted one whose node is lost. */
function mayRun({ metadata, status }: V1Pod): boolean {
  const isOverdue = (metadata?.deletionTimestamp?.getTime() ?? Infinity) < Date.now();
  return !isOverdue && status?.phase !== 'Failed' && status?.phase !== 'Succeeded';
}

/** Returns the pods of the release's roles, including those that are starting or stopping. */
export async function rolePods({ core, namespace }: KubeApi, release: string): Promise<V1Pod[]> {
  const labelSelector = `app.kubernetes.io/instance=${release},${LABEL_PREFIX}role in (${ROLES.join(',')})`;
  return (await core.listNamespacedPod({ namespace, labelSelector })).items.filter(mayRun);
}
