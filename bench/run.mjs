// Usage: npm run bench [-- SCENARIO...]. Prints Markdown tables. Needs Linux; BENCH_ROUNDS sets the rounds.
import { cpus, totalmem } from 'node:os';
import { findProgram } from '../test/support/programs.mjs';
import { reportHeading } from './lib/report.mjs';
import { ROUNDS } from './lib/rounds.mjs';

const USUAL = ['cold', 'router', 'runtime', 'scale', 'start', 'transfer'];
const ON_REQUEST = ['soak'];

// The flag is how cluster.mjs calls this script, once it is inside the cluster.
const inCluster = process.argv[2] === '--in-cluster';
const named = inCluster ? ['cluster'] : process.argv.slice(2);
const unknown = !inCluster && named.find((name) => ![...USUAL, ...ON_REQUEST].includes(name));
if (unknown || process.platform !== 'linux') {
  console.error(
    unknown
      ? `No scenario "${unknown}". There are: ${[...USUAL, ...ON_REQUEST].join(', ')}.`
      : 'The benchmarks need Linux.',
  );
  process.exit(2);
}

console.log(
  `${cpus().length} x ${cpus()[0].model}, ${Math.round(totalmem() / 2 ** 30)} GiB, Node ${process.version}, ${ROUNDS} rounds`,
);
for (const name of named.length > 0 ? named : USUAL) {
  const { title, needs = [], run } = await import(`./scenarios/${name}.mjs`);
  const missing = needs.filter((program) => !findProgram(program));
  if (missing.length > 0) {
    console.log(`\n### ${title}\n\nNot run: ${missing.join(', ')} is missing.`);
    continue;
  }
  reportHeading(title);
  const deferred = [];
  try {
    await run((undo) => deferred.push(undo));
  } finally {
    for (const undo of deferred.reverse()) await undo();
  }
}
