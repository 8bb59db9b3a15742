import { DeployedFolder } from './deployed-folder.mjs';
import { startPackageMirror } from './package-mirror.mjs';
import { reportAmount, reportRatio } from './report.mjs';
import { alternateSamples, median } from './rounds.mjs';

const PHASES = ['claim', 'fetch', 'load', 'first call'];

/**
 * Compares cold calls of installed apps with `startAndCall(app)`, which times the same without a platform.
 * Builds can reach this process at `host`. `targets` are by runtime.
 */
export async function compareApps(defer, fission, apps, { host, baseline, startAndCall, samples, targets }) {
  const parameters = await startPackageMirror(defer, apps, host);
  const runtimes = [...new Set(apps.map(({ runtime }) => runtime))];
  for (const runtime of runtimes) {
    await fission.api.done(`/v1/environments/${runtime}`, { method: 'PATCH', json: { builder: { parameters } } });
  }
  const subjects = {};
  for (const app of apps) {
    const deployed = await DeployedFolder.deploy(fission, app);
    // A cold call leaves its pool starting a new instance, which must not slow the next subject, whatever its runtime.
    const thenRest = (measure) => () => measure().finally(() => fission.settle(app.runtime));
    subjects[app.name] = thenRest(() => deployed.coldCallInPhases());
    subjects[`bare ${app.name}`] = thenRest(() => startAndCall(app));
  }
  const results = await alternateSamples(subjects, samples);

  for (const { name, runtime } of apps) {
    const ours = (part) => results[name].map((calls) => median(calls.map((call) => call[part])));
    const theirs = results[`bare ${name}`].map(median);
    reportRatio(`cold call, ${name}`, 'ms', ours('total'), baseline, theirs, { atMost: targets[runtime] });
    for (const phase of PHASES) reportAmount(`${name}: ${phase}`, 'ms', ours(phase));
  }
}
