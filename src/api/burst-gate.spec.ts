import { expect, jest, test } from '@jest/globals';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { BurstGate } from './burst-gate.js';

test('work waits for a turn without a new connection, and then runs in order', async () => {
  const gate = new BurstGate();
  const done: number[] = [];
  gate.onConnection();
  for (const step of [1, 2]) gate.hold(() => done.push(step));
  expect(done).toEqual([]);
  await nextTurn();
  await nextTurn();
  expect([done, gate.closed]).toEqual([[1, 2], false]);
});

test('connections that never stop coming hold work for a bounded time', async () => {
  const gate = new BurstGate();
  const giveUpAt = Date.now() + 10_000;
  let done = false;
  gate.onConnection();
  gate.hold(() => (done = true));
  while (!done && Date.now() < giveUpAt) {
    gate.onConnection();
    await nextTurn();
  }
  expect(done).toBe(true);
});

test('slow first turns, which finish earlier work, do not use up the time for letting a crowd in', async () => {
  let now = 0;
  const clock = jest.spyOn(performance, 'now').mockImplementation(() => now);
  const gate = new BurstGate();
  for (const turnMs of [200, 200, 1, 1, 1, 1, 1, 1]) {
    gate.onConnection();
    now += turnMs;
    await nextTurn();
    expect(gate.closed).toBe(true);
  }
  clock.mockRestore();
});
