import { expect, it } from '@jest/globals';
import type { IdKey } from '../../../../../api/resources/identity.js';
import { evictions } from './eviction.js';

const DAY_MS = 24 * 3600 * 1000;

const entry = (name: string, bytes: number, usedAt: number) => ({ functionKey: name as IdKey, bytes, usedAt });

/** The positions of the entries that a cache of 100 bytes drops, one day after the clock's start. */
const dropped = (...entries: ReturnType<typeof entry>[]): number[] =>
  evictions(entries, 100, DAY_MS).map((one) => entries.indexOf(one));

it('keeps what fits exactly', () => {
  expect(dropped(entry('a', 60, 1), entry('b', 40, 2))).toEqual([]);
});

it('drops what was used longest ago', () => {
  expect(dropped(entry('a', 40, 2), entry('b', 40, 1), entry('c', 40, 3))).toEqual([1]);
});

it('keeps an older entry that fits where a newer one does not', () => {
  expect(dropped(entry('a', 60, 3), entry('b', 60, 2), entry('c', 40, 1))).toEqual([1]);
});

it('gives up nothing for an entry that could never fit', () => {
  expect(dropped(entry('a', 101, 2), entry('b', 100, 1))).toEqual([0]);
});

it('lets a namespace that takes much space push out only its own entries', () => {
  expect(dropped(entry('a.quiet', 30, 1), entry('a.busy', 40, 2), entry('b.busy', 40, 3))).toEqual([1]);
});

it('keeps three entries of one function', () => {
  expect(dropped(entry('a', 1, 2), entry('a', 1, 3), entry('a', 1, 4), entry('a', 1, 5), entry('b', 1, 1))).toEqual([
    0,
  ]);
});

it('counts only the entries that stay', () => {
  expect(dropped(entry('a', 101, 4), entry('a', 1, 3), entry('a', 1, 2), entry('a', 1, 1))).toEqual([0]);
});

it('drops what has not been used for more than a day', () => {
  expect(dropped(entry('a', 1, -1), entry('b', 1, 0))).toEqual([0]);
});
