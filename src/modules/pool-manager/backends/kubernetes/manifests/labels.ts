import type { KubernetesObject } from '@kubernetes/client-node';
import { createHash } from 'node:crypto';
import { installationId, type ResourceId } from '../../../../../api/resources/identity.js';

export const LABEL_PREFIX = 'fission-ts/';

/** A newer pool manager adopts pods by these, and the chart's NetworkPolicies select by them. */
export const LABEL = {
  release: `${LABEL_PREFIX}release`,
  environment: `${LABEL_PREFIX}environment`,
  template: `${LABEL_PREFIX}template`,
  /** Only generic pods have this label, which names their pool in its present form. */
  pool: `${LABEL_PREFIX}pool`,
  namespace: `${LABEL_PREFIX}namespace`,
  function: `${LABEL_PREFIX}function`,
  uid: `${LABEL_PREFIX}uid`,
  secretsHash: `${LABEL_PREFIX}stamp`,
  /** This label is set once the function has loaded. */
  native: `${LABEL_PREFIX}native`,
  /** This is `true` if the runtime demands its credential. */
  takesCredential: `${LABEL_PREFIX}takes-credential`,
  build: `${LABEL_PREFIX}build`,
} as const;

export const CONTAINER = {
  runtime: 'runtime',
  fetcher: 'fetcher',
  fetch: 'fetch',
  build: 'build',
  upload: 'upload',
} as const;

export const nameOf = (object: KubernetesObject): string => object.metadata?.name ?? '';

export function labelOf(object: KubernetesObject, label: keyof typeof LABEL): string | undefined {
  return object.metadata?.labels?.[LABEL[label]];
}

export const environmentOf = (object: KubernetesObject): ResourceId =>
  installationId(labelOf(object, 'environment') ?? '');

/** Returns a short digest that ignores the order of keys. */
export function digest(value: unknown): string {
  const sorted = (_key: string, item: unknown): unknown =>
    typeof item === 'object' && item !== null && !Array.isArray(item)
      ? Object.fromEntries(Object.entries(item).sort(([a], [b]) => (a < b ? -1 : 1)))
      : item;
  return createHash('sha256').update(JSON.stringify(value, sorted)).digest('hex').slice(0, 10);
}
