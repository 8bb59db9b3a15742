import { describe, test } from '@jest/globals';
import { canRun } from './need-table.mjs';

/** `describe`, for a suite that needs something from need-table.mjs. */
export function describeWith(need: string, title: string, suite: () => void) {
  (canRun(`"${title}"`, need) ? describe : describe.skip)(title, suite);
}

/** `test`, likewise. */
export function testWith(need: string, title: string, body: () => void | Promise<void>) {
  (canRun(`"${title}"`, need) ? test : test.skip)(title, body);
}
