import { preparePython } from '../../test/support/python.mjs';
import { compareApps } from '../lib/app-calls.mjs';
import { chosenApps, serverArguments } from '../lib/apps.mjs';
import { startServer, timeFirstAnswer } from '../lib/baselines.mjs';
import { Fission } from '../lib/fission.mjs';
import { installed } from '../../scripts/lib/installed-apps.mjs';
import { compareNeighbour } from '../lib/neighbour.mjs';
import { reportMissing } from '../lib/report.mjs';
import { compareUnreadFiles } from '../lib/unread-files.mjs';

export const title = 'Cold start of real apps, process backend';

export async function run(defer) {
  const python = preparePython();
  if (!python) reportMissing('Python functions', 'Python');
  const runtimes = ['node', 'shell', ...(python ? ['python'] : [])];
  const apps = chosenApps()
    .filter(({ runtime }) => runtimes.includes(runtime))
    .map((app) => installed(app));
  function startAndCall(app) {
    const program = app.runtime === 'node' ? process.execPath : python;
    return timeFirstAnswer(() => startServer(defer, program, serverArguments(app), {}, app.folder), app.answer);
  }

  const fission = await Fission.start(defer);
  const targets = { node: 0.4, python: 0.9 };
  await compareApps(defer, fission, apps, {
    host: '127.0.0.1',
    baseline: 'new process',
    startAndCall,
    samples: 5,
    targets,
  });
  await compareUnreadFiles(defer, fission, { runtimes, samples: 3 });
  // This comes last, as scaling out leaves the pool larger for a while.
  await compareNeighbour(defer, fission);
}
