import { expect, test } from '@jest/globals';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { Turns } from './turns.js';

test("a job waits only for its own namespace's, and a failure gives up its place", async () => {
  const turns = new Turns(1);
  const started = new Map<string, (error: Error) => void>();
  for (const job of ['a1', 'a2', 'a3', 'b1']) {
    turns.run(job[0], () => new Promise((_resolve, reject) => started.set(job, reject))).catch(() => {});
  }
  expect([...started.keys()]).toEqual(['a1', 'b1']);
  started.get('a1')!(new Error('it broke'));
  await nextTurn();
  expect([...started.keys()]).toEqual(['a1', 'b1', 'a2']);
});
