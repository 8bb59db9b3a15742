import { expect, test } from '@jest/globals';
import { buildJob } from './build-job.js';
import { planPool } from './pool-pod.js';

const installation: any = { release: 'r', controllerUrl: 'http://c', bundleImage: 'bundle', podDefaults: {} };
const environment: any = { metadata: { name: 'node' }, runtime: 'node', env: {} };

test("who may use an environment, and who wrote it, are no part of its pods' template", () => {
  const metadata = { name: 'node', namespace: 'default', createdBy: 'ci' };
  const changed = { ...environment, metadata, namespaces: ['team'] };
  expect(planPool(installation, changed)).toEqual(planPool(installation, environment));
});

test("a build's Job and pod name the namespace, and mount nothing that another build could have written", () => {
  const order: any = {
    ...{ namespace: 'team', name: 'api', id: 'build-1', runtime: 'node', timeoutSeconds: 60 },
    ...{ settings: { ...environment, podLabels: { 'fission-ts/namespace': 'other' } } },
    ...{ fetchTicket: 'fetch', uploadTicket: 'upload' },
  };
  const { metadata, spec } = buildJob(installation, order, 'run', {} as any);
  for (const labels of [metadata.labels, spec.template.metadata.labels])
    expect(labels).toMatchObject({ 'fission-ts/namespace': 'team', 'fission-ts/function': 'api' });
  expect(spec.template.spec.volumes.filter(({ emptyDir }) => !emptyDir)).toEqual([]);
});
