import { once } from 'node:events';
import { Bundle } from '../../test/support/bundle.mjs';
import { makeTempFolder, removeFolder } from '../../test/support/processes.mjs';
import { startNode } from '../lib/baselines.mjs';
import { reportRatio } from '../lib/report.mjs';
import { alternate, ROUNDS, timed } from '../lib/rounds.mjs';

export const title = 'Start-up';

export async function run(defer) {
  const folder = makeTempFolder();
  defer(() => removeFolder(folder));
  const ports = Object.fromEntries(
    ['controller', 'router', 'poolmgr', 'router-admin'].map((name) => [`${name}-port`, 0]),
  );
  const bundle = new Bundle([], { ...ports, 'data-dir': folder });
  defer(() => bundle.stop('SIGKILL'));

  const subjects = {
    async ours() {
      const time = await timed(() => once(bundle.spawn().child, 'message', { signal: AbortSignal.timeout(30_000) }));
      await bundle.stop();
      return time;
    },
    async nest() {
      let server;
      const time = await timed(async () => (server = await startNode(defer, 'empty-nest')));
      await server.stop();
      return time;
    },
  };
  const [first] = (await alternate(subjects, 1)).ours;
  const results = await alternate(subjects, 2 * ROUNDS);
  reportRatio('all three roles, start to ready', 'ms', results.ours, 'empty Nest app', results.nest, { atMost: 1.3 });
  reportRatio('the same, with a new data folder', 'ms', [first], 'empty Nest app', results.nest);
}
