import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { WeightedChoice } from './weighted-choice.js';

const choiceOf = (weights: number[]) => new WeightedChoice(weights.map((weight, value) => ({ value, weight })));

test('one round gives each choice exactly its weight', () => {
  fc.assert(
    fc.property(fc.array(fc.nat(50), { maxLength: 5 }), (weights) => {
      const choice = choiceOf(weights);
      const picks = weights.flatMap((weight) => Array.from({ length: weight }, () => choice.next()));
      expect(weights.map((_, value) => picks.filter((pick) => pick === value).length)).toEqual(weights);
    }),
    { seed: 3 },
  );
});

test('shares are spread over the round', () => {
  const choice = choiceOf([50, 50]);
  expect([1, 2, 3, 4].map(() => choice.next())).toEqual([0, 1, 0, 1]);
});
