import { startNode } from '../lib/baselines.mjs';
import { compareColdCalls } from '../lib/cold-calls.mjs';
import { expectText, Fission } from '../lib/fission.mjs';
import { timed } from '../lib/rounds.mjs';

export const title = 'Cold start, process backend';

export async function run(defer) {
  async function startAndCall() {
    let server;
    const time = await timed(async () => {
      server = await startNode(defer, 'bare-http');
      await expectText(server.url, 'hello');
    });
    await server.stop();
    return time;
  }
  const options = { baseline: 'new process', startAndCall, samples: 20, targets: { 50: 0.2, 95: 0.4 } };
  await compareColdCalls(await Fission.start(defer), options);
}
