// Usage: npm run bench:cluster. Runs the cluster scenario inside a throw-away cluster on this machine.
import { fileURLToPath } from 'node:url';
import { inLocalCluster, localClusterLacks } from '../scripts/lib/local-cluster.mjs';

const lacking = localClusterLacks();
if (lacking) {
  console.error(`Not run: the local cluster needs ${lacking}.`);
  process.exit(2);
}
await inLocalCluster([process.execPath, fileURLToPath(new URL('run.mjs', import.meta.url)), '--in-cluster']);
