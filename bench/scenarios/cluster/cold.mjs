import { readFileSync } from 'node:fs';
import { baselineFile } from '../../lib/baselines.mjs';
import { clusterInstallation } from '../../lib/cluster.mjs';
import { compareColdCalls } from '../../lib/cold-calls.mjs';
import { expectText } from '../../lib/fission.mjs';
import { podStarter } from '../../lib/new-pod.mjs';

export const title = 'Cold start, Kubernetes';

export async function run() {
  const { cluster, fission } = await clusterInstallation();
  const command = ['node', '--input-type=module', '--eval', readFileSync(baselineFile('bare-http.mjs'), 'utf8')];
  const startAndCall = podStarter(cluster, { image: cluster.images['node-runtime'], command }, (url) =>
    expectText(url, 'hello'),
  );
  await compareColdCalls(fission, { baseline: 'new pod', startAndCall, samples: 8, targets: { 50: 0.025, 95: 0.05 } });
}
