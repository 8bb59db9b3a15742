import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { RE2JS } from 're2js';
import { compileConstraint } from './constraint.js';
import { parsePattern, patternKey } from './pattern.js';

const SEED = { seed: 20_240, numRuns: 400 };
const keyOf = (text: string) => patternKey(parsePattern(text));

test('reads each kind of segment', () => {
  expect(parsePattern('/caf%C3%A9/{id:[^/]{2,3}}/{userName}/*').segments).toMatchObject([
    { type: 'literal', text: 'café' },
    { type: 'constrained', name: 'id', constraint: { source: '[^/]{2,3}' } },
    { type: 'plain', name: 'userName' },
    { type: 'rest', name: 'rest' },
  ]);
  expect(parsePattern('/').segments).toEqual([]);
});

test.each([
  ['', 'start with "/"'],
  ['items', 'start with "/"'],
  [`/${'a'.repeat(1024)}`, 'at most 1024'],
  ['/a//b', 'empty segment'],
  ['/a/{id', 'without a "}"'],
  ['/a/id}', 'without a "{"'],
  ['/{}', 'parameter name'],
  ['/{a b}', 'parameter name'],
  ['/{id}/{ID}', 'twice'],
  ['/{rest}/*', 'twice'],
  ['/{file}.json', 'fill its segment'],
  ['/v{n}', 'fill its segment'],
  ['/{a}{b}', 'fill its segment'],
  ['/*/a', 'last segment'],
  ['/{all:.*}/a', 'last segment'],
  ['/api*', 'whole last segment'],
  ['/users/:id', '"{id}"'],
  ['/a?b=1', 'without "?"'],
  ['/100%', 'percent-encoding'],
  ['/a/../b', '".." segment'],
  ['/a\nb', 'control character'],
  ['/\ud800', 'Unicode'],
  ['/{id:}', 'empty constraint'],
  ['/{id:[0-9}', 'missing closing ]'],
  ['/{id:(?=a)a}', 'look-around'],
  ['/{id:(a)\\1}', 'back-references'],
  ['/{id:[a-z]{1000}}', 'too large'],
])('refuses %j', (text, message) => {
  expect(() => parsePattern(text)).toThrow(message);
});

test.each(['(a+)+$', '(a*)*b', '(\\w+\\s?)*', '(x+x+)+y', '((ab)+)+', '(?:[a-z]{2,})+'])('refuses %s', (source) => {
  expect(() => compileConstraint(source)).toThrow('run away');
});

test.each([
  ['[a-z]+(-[a-z]+)*', 'a-good-slug', 'a--b'],
  ['(\\d+\\.)+\\d+', '1.2.3', '1..2'],
  ['v1|v2', 'v2', 'v1x'],
  ['(?i)[(+]+ab', '(+AB', 'ab'],
  ['[0-9]+', '42', '42\n'],
])('%s matches a whole segment', (source, good, bad) => {
  const constraint = compileConstraint(source);
  expect([constraint.test(good), constraint.test(bad)]).toEqual([true, false]);
});

test('a constraint that would hang a backtracking engine ends', () => {
  expect(compileConstraint('(a|aa)+').test(`${'a'.repeat(8000)}!`)).toBe(false);
});

test('the shortcut for simple constraints agrees with RE2', () => {
  const sources = fc.constantFrom('[0-9]+', '\\d{3}', '\\w*', '[a-zA-Z0-9_-]+', '[a-f0-9]{2}', '[\\w.-]+');
  const values = fc.string({ unit: fc.constantFrom(...'aZf09_-.é\n٣ '), maxLength: 4 });
  fc.assert(
    fc.property(sources, values, (source, value) => {
      expect(compileConstraint(source).test(value)).toBe(RE2JS.compile(source).testExact(value));
    }),
    SEED,
  );
});

test('any text is a pattern or gets a message that can follow the name of the field', () => {
  const pieces = fc.constantFrom(...'//{}:*.\\%[]()+a1é?', '{a}', '{b:', '.*', '%2F', '\ud83d');
  fc.assert(
    fc.property(fc.string({ unit: pieces, maxLength: 8 }), (text) => {
      let outcome: string;
      try {
        outcome = keyOf(`/${text}`);
      } catch (error) {
        outcome = error.message;
      }
      expect(outcome).toMatch(/^(\/[\x21-\x7e]*$|(must|may|has|holds|uses) )/);
    }),
    { ...SEED, numRuns: 3000 },
  );
});

test('keys are equal exactly when patterns differ only in names, spelling or a trailing slash', () => {
  const spellings = [['a', '%61'], ['%7B%7D'], ['a%2Fb', 'a%2fb'], ['{N}'], ['{N:\\d+}'], ['{N:[0-9]+}']];
  const shape = fc.record({ kinds: fc.array(fc.nat(5), { maxLength: 2 }), rest: fc.boolean() });
  const write = ({ kinds, rest }, variant: number) => {
    const parts = kinds.map((kind, at) => spellings[kind].at(-variant).replace('N', `n${variant}${at}`));
    if (rest) parts.push(variant ? '*' : '{tail:.*}');
    return `/${parts.join('/')}${variant && parts.length > 0 ? '/' : ''}`;
  };
  fc.assert(
    fc.property(shape, shape, (a, b) => {
      expect(keyOf(write(a, 0))).toBe(keyOf(write(a, 1)));
      expect(keyOf(write(a, 0)) === keyOf(write(b, 1))).toBe(JSON.stringify(a) === JSON.stringify(b));
    }),
    SEED,
  );
});
