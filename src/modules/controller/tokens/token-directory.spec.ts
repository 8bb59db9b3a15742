import { expect, test } from '@jest/globals';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { TokenDirectory } from './token-directory.js';
import { digestOf } from './token-store.js';

/** A read sees the store as it was when the read began, and is answered when the test says so. */
function slowStore() {
  const store = {
    tokens: [] as string[],
    reads: [] as (() => void)[],
    get: () => {
      const change = store.tokens.join();
      return new Promise((resolve) => store.reads.push(() => resolve([change])));
    },
    scan: () =>
      store.tokens.map((name) => ({ version: { data: { sha256: digestOf(name) }, resource: { metadata: { name } } } })),
  };
  return store;
}

test('a flood of wrong tokens costs one read at a time, and a token made meanwhile still works at once', async () => {
  const store = slowStore();
  const directory = new TokenDirectory(store as any);
  const flood = Promise.allSettled(Array.from({ length: 1000 }, (_, n) => directory.identify(`wrong-${n}`)));
  expect(store.reads).toHaveLength(1);
  store.reads[0]();
  await nextTurn();
  store.tokens.push('new');
  const made = directory.identify('new');
  for (const read of [1, 2]) {
    expect(store.reads).toHaveLength(read + 1);
    store.reads[read]();
    await nextTurn();
  }
  expect((await made).name).toBe('new');
  expect(new Set((await flood).map((outcome: any) => outcome.reason.code))).toEqual(new Set(['unauthorized']));
  expect(store.reads).toHaveLength(3);
});
