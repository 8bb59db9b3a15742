import { afterAll, beforeAll, beforeEach, describe, expect, it } from '@jest/globals';
import fc from 'fast-check';
import type { KeyValueDriver } from '../../../src/modules/storage/key-value/key-value-driver.js';
import { Etcd } from '../../support/etcd.mjs';
import { describeWith } from '../../support/needs.js';
import { uniqueName } from '../../support/platform.js';
import { type Flags, follow, put, startKeyValue, tempFolder, write } from './drivers.js';

const times = <T>(length: number, make: (index: number) => T) => Array.from({ length }, (_, index) => make(index));
const byBytes = (a: string, b: string) => Buffer.compare(Buffer.from(a), Buffer.from(b));

function driverSuite(emptyStore: () => Flags) {
  let flags: Flags;
  let driver: KeyValueDriver;
  const keysBelow = async (prefix: string, range?: object) =>
    (await driver.list(prefix, range)).entries.map(({ key }) => key);
  const now = async () => (await driver.list('', { limit: 0 })).revision;

  beforeEach(async () => {
    flags = emptyStore();
    driver = await startKeyValue(flags);
  });

  it('gives back any bytes, with the revision that wrote them, after a restart too', async () => {
    const bytes = Buffer.from(times(256, (index) => index));
    const revision = await driver.commit([], [put('ü/🚀', bytes), put('empty', '')]);
    await driver.stop();
    driver = await startKeyValue(flags);
    expect(await driver.get('empty', 'missing', 'ü/🚀', 'long'.repeat(2000))).toEqual([
      { key: 'empty', value: Buffer.alloc(0), revision },
      undefined,
      { key: 'ü/🚀', value: bytes, revision },
      undefined,
    ]);
    expect(await write(driver, 'next')).toBeGreaterThan(revision!);
  });

  it('lists in byte order, below the prefix only, from any key', async () => {
    const keys = ['a/', 'a/B', 'a/a', 'a/a/b', 'a/z', 'a/é', 'a/🚀'];
    const revision = await driver.commit(
      [],
      [...keys, 'a', 'a.', 'a0', 'b/a'].reverse().map((key) => put(key)),
    );
    expect(await keysBelow('a/')).toEqual(keys);
    expect(await keysBelow('a/', { after: 'a/a', limit: 2 })).toEqual(['a/a/b', 'a/z']);
    expect(await keysBelow('a/', { after: '0' })).toEqual(keys);
    expect(await keysBelow('a/', { after: `a/z${'z'.repeat(5000)}` })).toEqual(['a/é', 'a/🚀']);
    expect(await keysBelow('a/', { after: 'b' })).toEqual([]);
    expect([await driver.count('a/'), await driver.count('none/')]).toEqual([keys.length, 0]);
    expect(await driver.list('none/')).toEqual({ entries: [], revision });
  });

  it('reads more keys than one request holds, as of one revision', async () => {
    const keys = times(1200, (index) => `k/${String(index).padStart(4, '0')}`);
    for (let at = 0; at < keys.length; at += 100)
      await driver.commit(
        [],
        keys.slice(at, at + 100).map((key) => put(key, '')),
      );
    let reading = true;
    const writer = (async () => {
      while (reading) await driver.commit([], [put(keys[0], 'x'), put(keys[1199], 'x')]);
    })();
    for (let round = 0; round < 3; round++) {
      for (const entries of [(await driver.list('k/')).entries, await driver.get(...keys)]) {
        expect(entries.map((entry) => entry?.key)).toEqual(keys);
        if (entries[0]!.value.length + entries[1199]!.value.length > 0)
          expect(entries[1199]!.revision).toBe(entries[0]!.revision);
      }
    }
    reading = false;
    await writer;
    expect(await keysBelow('k/', { limit: 700 })).toEqual(keys.slice(0, 700));
  });

  it('lists, and replays, more than 4 MiB', async () => {
    const start = await now();
    const revisions: number[] = [];
    for (let index = 0; index < 6; index++)
      revisions.push(await write(driver, `big/${index}`, Buffer.alloc(1e6, index)));
    const { entries } = await driver.list('big/');
    expect(entries.map(({ value }, index) => value.equals(Buffer.alloc(1e6, index)))).toEqual(times(6, () => true));
    await follow(driver, 'big/', start).expectRevisions(revisions);
  });

  it('lets one of many racing writers win', async () => {
    const results = await Promise.all(
      times(20, (index) => driver.commit([{ key: 'k', revision: 0 }], [put('k', `${index}`)])),
    );
    expect(results.filter(Boolean)).toHaveLength(1);
    expect(String((await driver.get('k'))[0]?.value)).toBe(String(results.findIndex(Boolean)));
  });

  it('agrees with a plain map on any sequence of transactions, and so does its watch', async () => {
    const key = fc.constantFrom('a', 'a/1', 'a/2', 'b/1');
    const prefix = fc.constantFrom('a', 'a/', 'b/', 'c');
    const guard = fc.oneof(
      fc.record({ key, exists: fc.constant(true) }),
      fc.record({ key, revision: fc.constantFrom('absent', 'current', 'stale') }),
      fc.record({ emptyPrefix: prefix }),
    );
    const operations = fc.oneof(
      fc.uniqueArray(
        fc.oneof(
          key.map((k) => put(k)),
          fc.record({ delete: key }),
        ),
        { selector: (op: any) => op.put ?? op.delete },
      ),
      fc.tuple(fc.record({ deletePrefix: prefix })),
    );
    const model = new Map<string, number>();
    const below = (start: string) => [...model.keys()].filter((k) => k.startsWith(start)).sort(byBytes);
    const expected: any[] = [];
    const watch = follow(driver, '', await now());

    for (const [drawn, ops] of fc.sample(fc.tuple(fc.array(guard, { maxLength: 2 }), operations), {
      seed: 1,
      numRuns: 200,
    }) as any) {
      const revisionFor = (g: any) => ({ absent: 0, current: model.get(g.key) ?? 0, stale: 1 })[g.revision as string];
      const guards = drawn.map((g: any) => (g.revision ? { key: g.key, revision: revisionFor(g) } : g));
      const holds = guards.every((g: any) =>
        g.emptyPrefix
          ? below(g.emptyPrefix).length === 0
          : g.exists
            ? model.has(g.key)
            : (model.get(g.key) ?? 0) === g.revision,
      );
      const revision = await driver.commit(guards, ops);
      expect(revision !== undefined).toBe(holds);
      const changes = (holds ? ops : []).flatMap((op: any) => {
        if (op.put) return model.set(op.put, revision!) && [{ key: op.put, value: op.value }];
        return (op.delete ? [op.delete] : below(op.deletePrefix))
          .filter((k) => model.delete(k))
          .map((k) => ({ key: k }));
      });
      if (changes.length > 0) expected.push({ revision, changes });
      const { entries } = await driver.list('');
      expect(entries.map((entry) => [entry.key, entry.revision])).toEqual(below('').map((k) => [k, model.get(k)]));
    }
    await watch.expectRevisions(expected.map(({ revision }) => revision));
    expect(watch.commits).toEqual(expected);
  });

  it('takes a transaction at the limits, and refuses one past them whole', async () => {
    await driver.commit(
      times(128, (index) => ({ key: `k${index}`, revision: 0 })),
      times(128, (index) => put(`k${index}`, Buffer.alloc(11_700))),
    );
    const before = await write(driver, 'k'.repeat(1024));
    for (const tooLarge of [
      times(129, (index) => put(`n${index}`)),
      [put('n', Buffer.alloc(1_500_000))],
      [put('n'.repeat(1025))],
    ]) {
      await expect(driver.commit([], tooLarge)).rejects.toMatchObject({ code: 'payload_too_large' });
    }
    await expect(driver.commit([], [put('n/1'), { deletePrefix: 'n/' }])).rejects.toThrow('touch the key "n/1"');
    expect(await now()).toBe(before);
    expect(await keysBelow('k')).toHaveLength(129);
  });

  it('watches the past and then the future, below the prefix only', async () => {
    const seen = await write(driver, 'w/seen');
    const past = await driver.commit([], [put('w/1'), put('other/1'), { delete: 'w/seen' }]);
    const watch = follow(driver, 'w/', seen);
    await watch.expectRevisions([past!]);
    await write(driver, 'other/2');
    await watch.expectRevisions([past!, await write(driver, 'w/2')]);
    expect(watch.commits[0].changes).toEqual([{ key: 'w/1', value: Buffer.from('w/1') }, { key: 'w/seen' }]);
  });

  it('gives each of many watchers every commit, wherever it joined', async () => {
    const revisions = [await now()];
    const watches = [];
    for (let round = 0; round < 20; round++) {
      for (const from of times(10, (index) => (index * 7) % revisions.length))
        watches.push({ from, watch: follow(driver, '', revisions[from]) });
      revisions.push(...(await Promise.all(times(5, (index) => write(driver, `k${index}`)))).sort((a, b) => a - b));
    }
    for (const { from, watch } of watches) await watch.expectRevisions(revisions.slice(from + 1));
  });

  it('loses nothing for a reader that falls far behind, and holds no other up', async () => {
    const start = await now();
    const quick = follow(driver, '', start);
    const slow = driver.watch('', start, new AbortController().signal)[Symbol.asyncIterator]();
    const revisions = [await write(driver, 'first')];
    expect((await slow.next()).value.revision).toBe(revisions[0]);
    for (let index = 0; index < 8; index++) revisions.push(await write(driver, 'big', Buffer.alloc(1e6)));
    await quick.expectRevisions(revisions);
    for (const revision of revisions.slice(1)) expect((await slow.next()).value.revision).toBe(revision);
  });

  it('refuses to watch from a revision that has not happened', async () => {
    for (const after of [(await now()) + 1, -1, NaN])
      expect(await follow(driver, '', after).ended).toMatchObject({ code: 'revision_gone' });
  });

  it('ends a watch quietly on abort and on stop', async () => {
    const start = await now();
    const [aborted, stopped] = times(2, () => follow(driver, '', start));
    const first = await write(driver, 'k');
    await aborted.expectRevisions([first]);
    aborted.abort();
    expect(await aborted.ended).toBeUndefined();
    await stopped.expectRevisions([first, await write(driver, 'k')]);
    await driver.stop();
    expect(await stopped.ended).toBeUndefined();
    await expect(driver.get('k')).rejects.toMatchObject({ code: 'store_unavailable' });
  });
}

describe('the key-value driver on LMDB', () => driverSuite(() => ({ 'data-dir': tempFolder() })));

describeWith('etcd', 'the key-value driver on etcd', () => {
  let etcd: any;
  beforeAll(async () => void (etcd = await Etcd.create()));
  afterAll(() => etcd?.destroy());
  driverSuite(() => ({ 'etcd-url': etcd.url, 'etcd-prefix': uniqueName('/test') }));
});
