import { readFileSync } from 'node:fs';
import { imageNames } from '../../scripts/lib/local-cluster.mjs';
import { TestCluster } from '../../test/cluster/support/cluster.mjs';
import { Release } from '../../test/cluster/support/release.mjs';
import { baselineFile } from '../lib/baselines.mjs';
import { compareColdCalls } from '../lib/cold-calls.mjs';
import { expectText, Fission } from '../lib/fission.mjs';
import { podStarter } from '../lib/new-pod.mjs';

export const title = 'Cold start, Kubernetes';

/** Runs inside the local cluster, which bench/cluster.mjs starts and deletes whole. */
export async function run() {
  const cluster = new TestCluster({ context: 'test', namespace: 'bench', images: imageNames(), local: true });
  await cluster.findNode();
  await cluster.createNamespace();
  const fission = new Fission(await new Release(cluster, 'fission').install());
  await fission.createWarm().then((first) => fission.remove(first));
  const startAndCall = podStarter(cluster, readFileSync(baselineFile('bare-http.mjs'), 'utf8'), (url) =>
    expectText(url, 'hello'),
  );
  await compareColdCalls(fission, { baseline: 'new pod', startAndCall, samples: 8, targets: { 50: 0.025, 95: 0.05 } });
}
