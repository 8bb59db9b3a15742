import { setTimeout as sleep } from 'node:timers/promises';
import { descendantsOf } from '../../test/support/processes.mjs';
import { eventually } from '../../test/support/wait.mjs';
import { expectText, Fission } from '../lib/fission.mjs';
import { reportRatio } from '../lib/report.mjs';
import { median, repeat } from '../lib/rounds.mjs';
import { rssMiB, socketCount } from '../lib/usage.mjs';

const MINUTES = Number(process.env.BENCH_MINUTES ?? 10);

export const title = `${MINUTES} minutes of deploys, calls and reaping`;

/** The whole life of a function: it is deployed, called, updated, called, reaped, called and deleted. */
async function live(fission) {
  const source = (text) => `module.exports = async () => { console.log('called'); return '${text}'; };`;
  const created = await fission.create(source('first'), { idleSeconds: 1 });
  const path = `/v1/functions/${created.name}`;
  async function calls(text) {
    await eventually(() => expectText(created.url, text));
    await Promise.all(Array.from({ length: 4 }, () => repeat(50, () => expectText(created.url, text))));
  }
  await calls('first');
  await fission.api.done(path, { method: 'PATCH', json: { source: source('second') } });
  await calls('second');
  await eventually(async () => (await fission.api.json(`${path}/instances`)).length === 0, { intervalMs: 200 });
  await calls('second');
  await fission.remove(created);
}

export async function run(defer) {
  const fission = await Fission.start(defer, { split: true });
  const { controller, router, poolmgr } = fission.installation;
  const gauges = [['child processes', 'processes', () => descendantsOf(poolmgr.pid).length]];
  for (const [role, { pid }] of Object.entries({ controller, router, poolmgr })) {
    gauges.push([`${role} RSS`, 'MiB', () => rssMiB(pid)], [`${role} sockets`, 'sockets', () => socketCount(pid)]);
  }

  const end = Date.now() + MINUTES * 60_000;
  const until = async (action) => {
    while (Date.now() < end) await action();
  };
  const samples = [];
  await Promise.all([
    ...Array.from({ length: 3 }, () => until(() => live(fission))),
    until(() => sleep(1000).then(() => samples.push(gauges.map(([, , read]) => read())))),
  ]);

  // Heaps grow to their working size during the first fifth.
  const fifth = (number, gauge) => [
    median(
      samples.slice((samples.length * (number - 1)) / 5, (samples.length * number) / 5).map((sample) => sample[gauge]),
    ),
  ];
  for (const [index, [measure, unit]] of gauges.entries()) {
    reportRatio(`${measure}, last fifth`, unit, fifth(5, index), 'second fifth', fifth(2, index), { atMost: 1.15 });
  }
  console.log(`\n${fission.count} functions came and went.`);
}
