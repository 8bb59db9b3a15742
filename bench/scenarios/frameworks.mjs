import { writeFileSync } from 'node:fs';
import path from 'node:path';
import { compareColdApps } from '../lib/app-calls.mjs';
import { scratch } from '../lib/baselines.mjs';
import { DeployedFolder } from '../lib/deployed-folder.mjs';
import { chosenExamples, copied } from '../lib/examples.mjs';
import { Fission, HELLO } from '../lib/fission.mjs';
import { newProcessOf } from '../lib/plain-examples.mjs';

export const title = 'Cold start of the examples, process backend';

async function nodeHello(defer, fission) {
  const source = scratch(defer);
  writeFileSync(path.join(source, 'index.js'), HELLO);
  const hello = await DeployedFolder.deploy(fission, { source, runtime: 'node', answer: 'hello' });
  // Its call is timed as the app's is, with a lookup behind it.
  return async () => (await hello.coldCallInPhases().finally(() => fission.settle())).total;
}

export async function run(defer) {
  const apps = chosenExamples(['nest', 'fastapi', 'go']);
  const fission = await Fission.start(defer);
  const baselines = {
    nest: (app) => ({ baseline: 'new process', atMost: 0.4, measure: newProcessOf(defer, app) }),
    fastapi: (app) => ({ baseline: 'new uvicorn', atMost: 0.9, measure: newProcessOf(defer, app) }),
    go: async () => ({ baseline: 'our Node hello', atMost: 3, measure: await nodeHello(defer, fission) }),
  };
  const pairs = [];
  for (const app of apps) pairs.push({ app: copied(app, scratch(defer)), ...(await baselines[app.name](app)) });
  await compareColdApps(fission, pairs, 3);
}
