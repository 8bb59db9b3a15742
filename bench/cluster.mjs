// Usage: npm run bench:cluster. Runs the cluster scenario inside a throw-away cluster on this machine.
import { fileURLToPath } from 'node:url';
import { inLocalCluster } from '../scripts/lib/local-cluster.mjs';
import { lacking } from '../test/support/need-table.mjs';

const lack = lacking('local-cluster');
if (lack) {
  console.error(`Not run: this needs ${lack}.`);
  process.exit(2);
}
await inLocalCluster([process.execPath, fileURLToPath(new URL('run.mjs', import.meta.url)), '--in-cluster']);
