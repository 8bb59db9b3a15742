// Usage: npm test [-- TIER... [jest arguments]]
import { startInstallation } from '../test/support/bundle.mjs';
import { canRun } from '../test/support/need-table.mjs';
import { preparePython } from '../test/support/python.mjs';
import { runJest } from './lib/jest.mjs';

async function blackbox(options, args, tier = 'blackbox') {
  const installation = await startInstallation(options);
  try {
    const passed = await runJest(tier, args, installation.target);
    const lines = installation.bundles.flatMap((bundle) => bundle.output.split('\n'));
    if (!passed)
      console.error(
        `The platform's warnings:\n${lines
          .filter((line) => !line.includes('"level":"info"'))
          .slice(-40)
          .join('\n')}`,
      );
    return passed;
  } finally {
    await installation.destroy();
  }
}

const TIERS = {
  unit: (args) => runJest('unit', args),
  integration: (args) => runJest('integration', args),
  blackbox: (args) => blackbox({}, args),
  'blackbox-etcd': (args) =>
    !canRun('the black-box suite on three processes', 'etcd') ||
    blackbox({ split: true, flags: { token: 'test-token' } }, args),
  apps: (args) => blackbox({}, args, 'apps'),
  chaos: (args) => runJest('chaos', ['--runInBand', ...args]),
};

const words = process.argv.slice(2);
const named = words.filter((word) => Object.hasOwn(TIERS, word));
const args = words.filter((word) => !named.includes(word));
// A filter need not match in every tier.
if (named.length === 0 && args.length > 0) args.unshift('--passWithNoTests');

preparePython();
const failed = [];
for (const tier of named.length > 0 ? named : Object.keys(TIERS).filter((name) => name !== 'chaos')) {
  console.error(`\n== ${tier} ==`);
  if (!(await TIERS[tier](args))) failed.push(tier);
}
if (failed.length > 0) {
  console.error(`\nFailed tiers: ${failed.join(', ')}`);
  process.exitCode = 1;
}
