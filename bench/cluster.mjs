// Usage: npm run bench:cluster [-- SCENARIO...]. Runs the cluster's scenarios inside a throw-away cluster on this machine.
import { fileURLToPath } from 'node:url';
import { inLocalCluster } from '../scripts/lib/local-cluster.mjs';
import { lacking } from '../test/support/need-table.mjs';
import { clusterApps } from './lib/cluster.mjs';
import { clusterScenarios } from './lib/scenarios.mjs';

const scenarios = clusterScenarios(process.argv.slice(2));
const lack = lacking('local-cluster');
if (lack) {
  console.error(`Not run: this needs ${lack}.`);
  process.exit(2);
}
// The apps' packages are downloaded here, since no registry can be reached from inside.
const apps = scenarios.includes('apps') ? clusterApps() : [];
const moreImages = Object.fromEntries(apps.map(({ image, buildArguments }) => [image, buildArguments]));
await inLocalCluster(
  [process.execPath, fileURLToPath(new URL('run.mjs', import.meta.url)), '--in-cluster', ...scenarios],
  { moreImages },
);
