import path from 'node:path';
import { eventually } from '../../test/support/wait.mjs';
import { scratch } from '../lib/baselines.mjs';
import { DeployedFolder } from '../lib/deployed-folder.mjs';
import { changed, chosenExamples, copied } from '../lib/examples.mjs';
import { Fission } from '../lib/fission.mjs';
import { reportRatio } from '../lib/report.mjs';
import { alternate, ROUNDS, timed, withCleanUp } from '../lib/rounds.mjs';

/** A round installs and compiles everything from nothing. */
const MAX_ROUNDS = 3;
const CACHES = ['npm_config_cache', 'PIP_CACHE_DIR', 'UV_CACHE_DIR', 'GOMODCACHE', 'GOCACHE'];

export const title = 'Redeploy after a change of one line, process backend';

/** Points every cache of a build at an empty folder. Go's modules are made writable, so that they can be removed. */
const emptyCaches = (folder) => ({
  ...Object.fromEntries(CACHES.map((name) => [name, path.join(folder, name)])),
  GOFLAGS: '-modcacherw',
});

/** Times both deploys on a new installation, each from the start of the command to the first right answer. */
async function deployTwice(defer, example) {
  const fission = await Fission.start(defer);
  await fission.setBuildVariables(example.runtime, emptyCaches(scratch(defer)));
  const name = fission.newName();
  function deploy(app) {
    const deployed = new DeployedFolder(fission, { ...app, name });
    return timed(async () => {
      await deployed.upload(app.source);
      await eventually(() => deployed.call(), { intervalMs: 10 });
    });
  }
  const app = copied(example, scratch(defer));
  const first = await deploy(app);
  await fission.settle(app.runtime);
  return { first, again: await deploy(changed(app)) };
}

export async function run() {
  const subjects = chosenExamples().map((app) => [app.name, () => withCleanUp((defer) => deployTwice(defer, app))]);
  const results = await alternate(Object.fromEntries(subjects), Math.min(ROUNDS, MAX_ROUNDS));
  for (const [name, rounds] of Object.entries(results)) {
    const seconds = (which) => rounds.map((round) => round[which] / 1000);
    reportRatio(`redeploy, ${name}`, 's', seconds('again'), 'first deploy', seconds('first'), { atMost: 0.4 });
  }
}
