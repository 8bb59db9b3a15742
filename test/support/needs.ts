import { describe } from '@jest/globals';
import { findProgram, reportSkip } from './programs.mjs';

/** `describe`, for a suite that needs a program on PATH, or whatever `present` stands for. */
export function describeWith(needed: string, title: string, suite: () => void, present = Boolean(findProgram(needed))) {
  if (present) return describe(title, suite);
  reportSkip(`"${title}"`, needed);
  return describe.skip(title, suite);
}
