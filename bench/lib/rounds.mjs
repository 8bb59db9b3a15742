export const ROUNDS = Number(process.env.BENCH_ROUNDS ?? 5);
export const WARM_UP_ROUNDS = 3;

export function percentile(values, percent) {
  return values.toSorted((a, b) => a - b)[Math.max(0, Math.ceil((values.length * percent) / 100) - 1)];
}

export const median = (values) => percentile(values, 50);

/**
 * Measures each subject once a round, in an order that rotates, so that the machine's drift hits all alike.
 * A subject that is undefined is missing, and stays so in the result.
 */
export async function alternate(subjects, rounds = ROUNDS) {
  const names = Object.keys(subjects).filter((name) => subjects[name]);
  const results = Object.fromEntries(names.map((name) => [name, []]));
  for (let round = 0; round < rounds; round++) {
    for (const index of names.keys()) {
      const name = names[(index + round) % names.length];
      results[name].push(await subjects[name]());
    }
  }
  return results;
}

/** Like `alternate`, with a list of `samples` results for each round. The subjects take turns within a round too. */
export async function alternateSamples(subjects, samples) {
  const rounds = await repeat(ROUNDS, () => alternate(subjects, samples));
  return Object.fromEntries(Object.keys(subjects).map((name) => [name, rounds.map((round) => round[name])]));
}

/** Like `alternate`, where each round's figure is the mean of some turns. */
export async function alternateMeans(subjects, turns) {
  const results = await alternate(subjects, ROUNDS * turns);
  const meanOf = (values, round) =>
    values.slice(round * turns, (round + 1) * turns).reduce((sum, value) => sum + value) / turns;
  const meansOf = (values) => Array.from({ length: ROUNDS }, (_, round) => meanOf(values, round));
  return Object.fromEntries(Object.entries(results).map(([name, values]) => [name, meansOf(values)]));
}

export async function timed(action) {
  const start = performance.now();
  await action();
  return performance.now() - start;
}

export async function repeat(count, action) {
  const results = [];
  while (results.length < count) results.push(await action());
  return results;
}

/** Runs an action that gets `defer`, and then whatever it has deferred, last first. */
export async function withCleanUp(action) {
  const deferred = [];
  try {
    return await action((undo) => deferred.push(undo));
  } finally {
    for (const undo of deferred.reverse()) await undo();
  }
}
