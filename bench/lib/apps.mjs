// The real apps of bench/apps, and which parts of their benchmark run.
import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { baselineFile } from './baselines.mjs';

const app = (name, runtime, answer) => ({
  name,
  runtime,
  answer,
  source: fileURLToPath(new URL(`../apps/${name}`, import.meta.url)),
});

const APPS = [
  app(
    'express',
    'node',
    JSON.stringify({ customer: 'ada', cents: 830, sql: "SELECT sum(cents) FROM orders WHERE customer = 'ada'" }),
  ),
  app('hono', 'node', JSON.stringify({ due: 'Friday, 15 March 2024', calendarDays: 14 })),
  app('aws', 'node', JSON.stringify({ region: 'eu-west-1', url: 'https://reports.s3.example.com/march.csv' })),
  app('flask', 'python', `${JSON.stringify({ cents: 830, customer: 'ada' })}\n`),
];

const PARTS = [
  ...APPS.map(({ name }) => name),
  'nest',
  'fastapi',
  'go',
  'files',
  'node_modules',
  'python-files',
  'shell-files',
  'neighbour',
];

/** BENCH_APPS narrows the benchmark to the parts that it lists, with commas between them. */
export function isChosen(part) {
  const named = process.env.BENCH_APPS?.split(',').filter(Boolean) ?? [];
  const unknown = named.find((name) => !PARTS.includes(name));
  if (unknown) throw new Error(`BENCH_APPS has no part "${unknown}". There are: ${PARTS.join(', ')}.`);
  return named.length === 0 || named.includes(part);
}

export const chosenApps = () => APPS.filter(({ name }) => isChosen(name));

/** The arguments with which Node or Python serves the app in its working directory, with no platform. */
export function serverArguments({ runtime }) {
  const [flag, file] = runtime === 'node' ? ['--eval', 'serve-app.cjs'] : ['-c', 'serve_app.py'];
  return [flag, readFileSync(baselineFile(file), 'utf8')];
}
