// The platform and the apps' bare pods on the local cluster, which bench/cluster.mjs starts and deletes whole.
import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { installed, pythonOfImage } from '../../scripts/lib/installed-apps.mjs';
import { imageNames } from '../../scripts/lib/local-cluster.mjs';
import { TestCluster } from '../../test/cluster/support/cluster.mjs';
import { Release } from '../../test/cluster/support/release.mjs';
import { eventually } from '../../test/support/wait.mjs';
import { chosenApps } from './apps.mjs';
import { baselineFile } from './baselines.mjs';
import { Fission } from './fission.mjs';
import { BarePods } from './new-pod.mjs';

async function install() {
  const cluster = new TestCluster({ context: 'test', namespace: 'bench', images: imageNames(), local: true });
  await cluster.findNode();
  await cluster.createNamespace();
  const fission = new Fission(await new Release(cluster, 'fission').install());
  await fission.createWarm().then((first) => fission.remove(first));
  return { cluster, fission };
}

let installation;

/** Gives `{cluster, fission}`. The scenarios of a run share them, since an installation takes a minute. */
export const clusterInstallation = () => (installation ??= install());

/** Bare pods with a hello server on `node:http` alone. */
export function bareServers(cluster) {
  const command = ['node', '--input-type=module', '--eval', readFileSync(baselineFile('bare-http.mjs'), 'utf8')];
  return new BarePods(cluster, { image: cluster.images['node-runtime'], command });
}

/** Waits until the last measurement's pods have gone, and all others run. */
export async function untilQuiet(cluster, fission) {
  const environments = (await fission.api.json('/v1/environments')).map(({ metadata }) => metadata.name);
  const isSettled = ({ metadata: { labels, deletionTimestamp }, status }) =>
    labels['fission-ts/pool'] &&
    environments.includes(labels['fission-ts/environment']) &&
    !deletionTimestamp &&
    status.phase === 'Running';
  const pods = () => cluster.list('pods', 'fission-ts/release');
  await eventually(async () => (await pods()).every(isSettled), { intervalMs: 500, timeoutMs: 120_000 });
  await sleep(500);
}

/** The chosen apps, installed for the runtime images, each with the `image` of its bare pod and its `buildArguments`. */
export function clusterApps() {
  const pythonVersion = pythonOfImage();
  return chosenApps()
    .map((app) => installed(app, { pythonVersion }))
    .map((app) => ({
      ...app,
      image: `fission-ts-bench-${app.name}:test`,
      buildArguments: [
        ...['--file', baselineFile(`${app.runtime}.Dockerfile`)],
        ...['--build-arg', `RUNTIME_IMAGE=${imageNames()[`${app.runtime}-runtime`]}`, app.context],
      ],
    }));
}
