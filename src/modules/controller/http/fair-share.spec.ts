import { expect, test } from '@jest/globals';
import { FairShare } from './fair-share.js';

function takeAll(places: FairShare, namespace: string): number {
  for (let taken = 0; ; taken++) {
    try {
      places.take(namespace);
    } catch (error) {
      expect(error).toMatchObject({ code: 'too_many_requests', headers: { 'retry-after': '5' } });
      return taken;
    }
  }
}

test('each busy namespace leaves half of what it finds, and the total holds', () => {
  const places = new FairShare(16, 'streams', 5);
  expect([...'abcdef'].map((namespace) => takeAll(places, namespace))).toEqual([8, 4, 2, 1, 1, 0]);
  places.release('a');
  expect([takeAll(places, 'a'), takeAll(places, 'f')]).toEqual([0, 1]);
});
