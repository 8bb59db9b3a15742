import { describe, expect, test } from '@jest/globals';
import { inFairOrder } from './allocation.js';
import { nextJob } from './build-turns.js';
import { chooseEvictions, chooseForFullCluster, chooseToShed } from './eviction.js';
import { admit, sharedCeiling } from './namespace-limits.js';

const need = (namespace: string, namespaceHeld: number, fields = {}) => ({
  ...{ namespace, namespaceHeld, urgent: true, held: 0, since: 0, ...fields },
});
/** The owner is `function.namespace`. */
const of = (owner: string, fields = {}) => ({
  ...{ owner, namespace: owner.split('.')[1], idleMs: undefined, ageMs: 60_000, kept: false, outdated: false },
  ...fields,
});
const evicted = (needs, candidates, now = 0, busy = 0) =>
  chooseEvictions(inFairOrder(needs, now), candidates, { quiet: 0, busy }, now).map(({ owner }) => owner);

describe('the order of needs', () => {
  const order = (needs, now = 0) =>
    inFairOrder(needs, now)
      .map(({ namespace }: any) => namespace)
      .join('');

  test('namespaces take turns, however many functions each has', () => {
    const later = { since: 1 };
    expect(order([need('a', 0), need('a', 0), need('a', 0), need('b', 0, later), need('b', 0, later)])).toBe('ababa');
  });

  test('the namespace that has least catches up first', () => {
    expect(order([need('a', 2), need('b', 0, { held: 1 }), need('b', 0, { held: 2 })])).toBe('bba');
  });

  test("minInstances wait behind another namespace's calls, and then one of them gets a turn", () => {
    const needs = [need('a', 5), need('b', 0, { urgent: false }), need('b', 0, { urgent: false, held: 1 })];
    expect([order(needs, 4999), order(needs, 5000)]).toEqual(['abb', 'bab']);
  });
});

describe('evictions', () => {
  const many = ['f.a', 'g.a', 'h.a', 'i.a'];

  test('a namespace of many functions gives way at once, down to an even share', () => {
    const needs = [0, 1, 2].map((held) => need('b', 0, { held }));
    expect(
      evicted(
        needs,
        many.map((owner) => of(owner)),
      ),
    ).toEqual(['f.a', 'g.a']);
  });

  test('minInstances give way to a smaller namespace, without waiting for a long call to end', () => {
    const kept = many.map((owner) => of(owner, { kept: true, idleMs: 0 }));
    expect(evicted([need('b', 1, { held: 1 })], kept, 0, 1)).toEqual(['f.a']);
  });

  test('a large namespace takes its turns among its own functions', () => {
    const all = [
      of('idle.b', { idleMs: 2000 }),
      of('kept.b', { idleMs: 99_000, kept: true }),
      ...many.map((one) => of(one)),
    ];
    expect(evicted([need('a', 4)], all, 4999)).toEqual([]);
    expect(evicted([need('a', 4)], all, 5000)).toEqual(['f.a']);
  });

  test('an instance that has long been idle is free for anyone', () => {
    expect(evicted([need('a', 4)], [of('f.b', { idleMs: 5000 })])).toEqual(['f.b']);
  });

  test('a full cluster takes only from a larger namespace, and only after a turn', () => {
    const chosen = (waiting, now) =>
      chooseForFullCluster(
        inFairOrder([waiting], now),
        many.map((one) => of(one)),
        now,
      )?.owner;
    expect([chosen(need('b', 0), 4999), chosen(need('b', 0), 5000), chosen(need('a', 4), 5000)]).toEqual([
      undefined,
      'f.a',
      undefined,
    ]);
  });

  test("a namespace over its limit sheds idle instances first, and a function's only one last", () => {
    const all = [of('one.a'), of('many.a'), of('many.a'), of('idle.a', { idleMs: 10 })];
    expect(chooseToShed(2, all).map(({ owner }) => owner)).toEqual(['idle.a', 'many.a']);
    expect(chooseToShed(-1, all)).toEqual([]);
  });
});

test('one namespace leaves an eighth of the capacity, and at least one place', () => {
  expect([1, 2, 8, 100, Infinity].map(sharedCeiling)).toEqual([1, 1, 7, 88, Infinity]);
});

test("a namespace's last room goes to a cold call, ahead of second instances and minInstances", () => {
  const claim = (key: string, fields) => ({ key, count: 2, urgent: true, held: 1, since: 0, ...fields });
  const claims = [
    claim('min', { urgent: false, held: 0 }),
    claim('more', {}),
    claim('cold', { held: 0, count: 1, since: 9 }),
  ];
  const { admitted, withheld } = admit(claims, 1, 3);
  expect([admitted, withheld].map((needs) => needs.map(({ key }) => key))).toEqual([['cold'], ['more', 'more', 'min']]);
});

test.each([
  ['a lone namespace uses every slot', 'aa', 'a', 0, 'a'],
  ['the namespace that runs fewest goes first', 'ab', 'a', 0, 'b'],
  ['of two that run none, the one whose turn was longer ago', 'ab', '', 0, 'b'],
  ['nothing starts while quick builds have the slots', 'b', 'aa', 9999, undefined],
  ['slow builds hold up no other namespace', 'ab', 'aa', 10_000, 'b'],
  ['slow builds hold up their own namespace', 'a', 'aa', 10_000, undefined],
  ['there are never more than twice the slots', 'e', 'abcd', 10_000, undefined],
])('build turns: %s', (_title, waiting, running, now, next) => {
  const jobs = (namespaces: string) => [...namespaces].map((namespace) => ({ namespace, since: 0 }));
  const turns = { slots: 2, running: jobs(running), lastTurn: new Map(Object.entries({ a: 2, b: 1 })) };
  expect(nextJob(jobs(waiting), turns, now)?.namespace).toBe(next);
});
