import { expect, test } from '@jest/globals';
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
