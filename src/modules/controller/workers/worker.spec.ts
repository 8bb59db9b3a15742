import { afterEach, beforeEach, expect, jest, test } from '@jest/globals';
import { SchedulerRegistry } from '@nestjs/schedule';
import { PlatformError } from '../../../api/errors.js';
import { Worker } from './worker.js';

class Counter extends Worker<string> {
  concurrency = 2;
  items = ['a', 'b', 'c'];
  started: string[] = [];
  ends = new Map<string, (error?: Error) => void>();
  delayMs = () => 100;
  due = () => this.items;
  describe = (item) => `Item ${item}`;
  work(item) {
    this.started.push(item);
    return new Promise<void>((resolve, reject) => this.ends.set(item, (error) => (error ? reject(error) : resolve())));
  }
}

let worker;
const pass = (ms) => jest.advanceTimersByTimeAsync(ms);

beforeEach(() => {
  jest.useFakeTimers();
  const injected = { scheduler: new SchedulerRegistry(), health: { stopping: false }, log: { warn: jest.fn() } };
  worker = Object.assign(new Counter(), injected);
  worker.onApplicationBootstrap();
});
afterEach(() => void jest.useRealTimers());

test('items take turns within the bound, and none is queued or run twice at once', async () => {
  await pass(350);
  expect(worker.started).toEqual(['a', 'b']);
  worker.ends.get('a')();
  await pass(100);
  expect(worker.started).toEqual(['a', 'b', 'c']);
  worker.ends.get('c')();
  await pass(0);
  expect(worker.started).toEqual(['a', 'b', 'c', 'a']);
});

test("a group's backlog does not keep another group waiting", async () => {
  worker.groupOf = (item) => item[0];
  worker.items = ['a1', 'a2', 'a3', 'a4', 'a5', 'b1'];
  await pass(100);
  for (const item of ['a1', 'a2']) worker.ends.get(item)();
  await pass(0);
  expect(worker.started).toEqual(['a1', 'a2', 'a3', 'b1']);
});

test('a failure waits for the next round, and is logged unless it is to be expected', async () => {
  worker.items = ['a', 'b'];
  await pass(100);
  worker.ends.get('a')(new Error('it broke'));
  worker.ends.get('b')(new PlatformError('not_found', 'gone'));
  await pass(50);
  expect([worker.started, worker.log.warn.mock.calls]).toEqual([['a', 'b'], [['Item a is held up: it broke']]]);
  await pass(50);
  expect(worker.started).toEqual(['a', 'b', 'a', 'b']);
});

test('nothing starts once the process is stopping, and what runs can be awaited', async () => {
  await pass(100);
  worker.health.stopping = true;
  const idle = jest.fn();
  void worker.idle().then(idle);
  worker.ends.get('a')();
  await pass(200);
  expect(idle).not.toHaveBeenCalled();
  worker.ends.get('b')();
  await pass(0);
  expect([worker.started, idle.mock.calls.length]).toEqual([['a', 'b'], 1]);
});
