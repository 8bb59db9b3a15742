import { DeployedFolder } from './deployed-folder.mjs';
import { startPackageMirror } from '../../scripts/lib/package-mirror.mjs';
import { reportAmount, reportRatio } from './report.mjs';
import { alternateSamples, median } from './rounds.mjs';

const PHASES = ['claim', 'fetch', 'load', 'first call'];

/**
 * Compares cold calls of installed apps with `startAndCall(app)`, which times the same without a platform.
 * Builds can reach this process at `host`. `targets` are by runtime.
 */
export async function compareApps(defer, fission, apps, { host, baseline, startAndCall, samples, targets }) {
  const parameters = await startPackageMirror(defer, apps, host);
  for (const runtime of new Set(apps.map((app) => app.runtime))) await fission.setBuildVariables(runtime, parameters);
  const pairs = apps.map((app) => ({ app, baseline, atMost: targets[app.runtime], measure: () => startAndCall(app) }));
  await compareColdApps(fission, pairs, samples);
}

/** Deploys each `app`, and compares its cold calls with the `baseline` that `measure` times. */
export async function compareColdApps(fission, pairs, samples) {
  const subjects = {};
  for (const { app, measure } of pairs) {
    const deployed = await DeployedFolder.deploy(fission, app);
    // A cold call leaves its pool starting a new instance, which must not slow the next subject, whatever its runtime.
    const thenRest = (subject) => () => subject().finally(() => fission.settle(app.runtime));
    subjects[app.name] = thenRest(() => deployed.coldCallInPhases());
    subjects[`bare ${app.name}`] = thenRest(measure);
  }
  const results = await alternateSamples(subjects, samples);

  for (const { app, baseline, atMost } of pairs) {
    const ours = (part) => results[app.name].map((calls) => median(calls.map((call) => call[part])));
    const theirs = results[`bare ${app.name}`].map(median);
    reportRatio(`cold call, ${app.name}`, 'ms', ours('total'), baseline, theirs, { atMost });
    for (const phase of PHASES) reportAmount(`${app.name}: ${phase}`, 'ms', ours(phase));
  }
}
