import { afterEach, expect, jest, test } from '@jest/globals';
import { Callers } from './callers.js';

const caller = (name: string, calls: string[], namespace = 'default') => ({
  namespace,
  name,
  uid: 'u',
  instance: name,
  calls,
});
const snapshot = (epoch: string, ...callers: any[]) => ({ type: 'snapshot', epoch, seq: 0, sets: [], callers }) as any;

afterEach(() => void jest.useRealTimers());

test('an instance that a new pool manager does not list may finish its calls and its hook', () => {
  jest.useFakeTimers();
  let isServing = true;
  const callers = new Callers(({ name }) => name === 'busy' && isServing);
  const known = () => ['kept', 'busy', 'idle'].filter((name) => callers.get(name));
  callers.receive(snapshot('one', caller('kept', []), caller('busy', []), caller('idle', [])));
  callers.receive(snapshot('two', caller('kept', [])));
  expect(known()).toEqual(['kept', 'busy', 'idle']);
  jest.advanceTimersByTime(30_000);
  expect(known()).toEqual(['kept', 'busy']);
  isServing = false;
  jest.advanceTimersByTime(10_000);
  expect(known()).toEqual(['kept']);
  callers.receive(snapshot('two'));
  expect(known()).toEqual([]);
});

test('a call that overtakes the stream waits for it', async () => {
  jest.useFakeTimers();
  const callers = new Callers(() => false);
  const arrival = callers.arrival('a');
  callers.receive({ type: 'caller', caller: caller('a', []) });
  await arrival;
  expect([callers.get('a')?.name, jest.getTimerCount()]).toEqual(['a', 0]);
});

test('a call can be part of a loop only if its callee leads back, within the namespace', () => {
  const callers = new Callers(() => false);
  const a = caller('a', ['b', 'd']);
  callers.receive(snapshot('one', a, caller('b', ['c']), caller('d', ['a'], 'other')));
  expect(['a', 'b', 'd'].map((name) => callers.leadsBack(a, name))).toEqual([true, false, false]);
  callers.receive({ type: 'caller', caller: caller('c', ['a']) });
  expect(callers.leadsBack(a, 'b')).toBe(true);
});
