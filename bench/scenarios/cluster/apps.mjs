import { compareApps } from '../../lib/app-calls.mjs';
import { serverArguments } from '../../lib/apps.mjs';
import { clusterApps, clusterInstallation } from '../../lib/cluster.mjs';
import { expectText } from '../../lib/fission.mjs';
import { compareNeighbour } from '../../lib/neighbour.mjs';
import { podStarter } from '../../lib/new-pod.mjs';
import { compareUnreadFiles } from '../../lib/unread-files.mjs';

export const title = 'Cold start of real apps, Kubernetes';

export async function run(defer) {
  const { cluster, fission } = await clusterInstallation();
  function startAndCall(app) {
    const command = [app.runtime === 'node' ? 'node' : 'python3', ...serverArguments(app)];
    return podStarter(cluster, { image: app.image, command }, (url) => expectText(url, app.answer))();
  }
  const options = { host: cluster.nodeAddress, baseline: 'new pod', startAndCall, samples: 3, targets: { node: 0.35 } };
  await compareApps(defer, fission, clusterApps(), options);
  await compareUnreadFiles(defer, fission, { runtimes: ['node'], samples: 3 });
  await compareNeighbour(defer, fission);
}
