import { expect, test } from '@jest/globals';
import { YamlFile } from './document.js';

function problemsOf(act) {
  try {
    act();
  } catch (error) {
    return error.advice.details;
  }
  return [];
}

test('the field decides the type of a value, with quotes or without, through anchors too', () => {
  const { value } = new YamlFile(
    'f.yaml',
    `x-common: &common { timeoutSeconds: 5, env: { ZIP: 01234, VERSION: 1.10, DEBUG: True } }
functions:
  007: { <<: *common, build: false }
  env: { minInstances: "1", build: 'true', env: { maxCalls: 2 } }
routes:
  a: { backends: [{ function: 007, weight: 1 }] }`,
  );
  expect(value).toMatchObject({
    functions: {
      '007': { timeoutSeconds: 5, build: false, env: { ZIP: '01234', VERSION: '1.10', DEBUG: 'True' } },
      env: { minInstances: 1, build: true, env: { maxCalls: '2' } },
    },
    routes: { a: { backends: [{ function: '007', weight: 1 }] } },
  });
});

test.each([
  ['a: 1\na: 2', 'f.yaml:2: this key appears twice'],
  ['a:\n\tb: 1', 'f.yaml:2: indent with spaces'],
  ['a: 1\n---\nb: 2', 'f.yaml:2: the file must hold one YAML document'],
  ['a: 1\ncron: */5', 'f.yaml:2: */5 names no anchor'],
  ['a: 1\ncron: */5 * * * *', 'needs quotes'],
  ['a: &a\n  b: *a', 'f.yaml:2: *a holds itself'],
  ['```yaml\na: 1\n```', 'f.yaml:1: remove the ```'],
  ['a:\u00a0b\nc: 1', 'f.yaml:1: use plain spaces'],
  ['a: “b”', 'typographic quotes'],
])('%j is refused with its line', (source, message) => {
  expect(problemsOf(() => new YamlFile('f.yaml', source))).toEqual([expect.stringContaining(message)]);
});

test('a problem gets the line of the nearest key that is written', () => {
  const file = new YamlFile('f.yaml', 'a:\n  b:\n    - x\n    - y\n  c: text\n');
  file.problem(['a', 'c', 'name'], 'second');
  file.problem(['a', 'b', '1'], 'first');
  expect(problemsOf(() => file.check())).toEqual(['f.yaml:4: a.b.1: first', 'f.yaml:5: a.c.name: second']);
});
